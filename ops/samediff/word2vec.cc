// One step of word2vec, on one example or a batch. Inputs that are not used are empty. The results are the inputs, with
// the tables and the inference vector trained.
#include "ops/primitives/word2vec.h"
#include "ops/samediff/call.h"
#include "ops/samediff/operands.h"

namespace flatrun::ops::samediff {
namespace {

constexpr std::size_t kTarget = 1;

// The inputs that both ops have in this order, counted from the path.
enum Shared : std::uint8_t { kPath, kCodes, kWords, kNodes, kOutputs, kSigmoids, kUnigrams, kRate, kSeed };

Value matrix(Value x, DType dtype, const Shape& if_empty) {
  return x.size() == 0 ? full(x.program(), {dtype, if_empty}, 0) : cast(with_rank(x, 2), dtype);
}

Value per_example(Value x, DType dtype, Int examples) {
  return broadcast_to(flatten(matrix(x, dtype, {})), {examples});
}

// What the two ops make differently.
struct Examples {
  std::size_t path_input;
  std::size_t document_input;
  bool is_batch;
  Value context;
  Value trainable;
  Value path;
};

Values train(const Call& op, const Examples& examples) {
  const auto input = [&](Shared which) { return op.input(examples.path_input + which); };
  const Value words = float_input(op, examples.path_input + kWords, 2, "the word vectors");
  const DType dtype = words.dtype();
  const Int count = examples.context.extent(0);
  const Shape no_rows{0, words.extent(1)};
  const Value document =
      examples.is_batch ? full(op.program(), {dtype, {0}}, 0) : cast(flatten(op.input(examples.document_input)), dtype);
  const Values trained = op.program().emit(
      Word2Vec{.negative_samples = op.int_arg(1, 0), .signed_draws = !examples.is_batch},
      {words, matrix(input(kNodes), dtype, no_rows), matrix(input(kOutputs), dtype, no_rows), document,
       cast(flatten(input(kSigmoids)), dtype), cast(flatten(input(kUnigrams)), DType::kInt64), examples.context,
       examples.trainable, examples.path, matrix(input(kCodes), dtype, {count, 0}),
       per_example(op.input(kTarget), DType::kInt64, count), per_example(input(kRate), DType::kFloat64, count),
       per_example(input(kSeed), DType::kInt64, count)});

  Values results = op.inputs();
  const std::size_t first = examples.path_input + kWords;
  for (std::size_t next = 0; const std::size_t index : {first, first + 1, first + 2, examples.document_input}) {
    const Value table = trained[next++];
    if (table.size() > 0) results[index] = cast(reshape(table, results[index].shape()), results[index].dtype());
  }
  return results;
}

// The continuous bag of words predicts from the mean of a context.
Values cbow(const Call& op) {
  enum Input : std::uint8_t { kContext = 2, kPathInput = 3, kLabelCount = 12, kLocked = 13, kDocument = 14 };
  require(op.input(kContext).rank() <= 2, "the context must have rank 2 at most, found {}", op.input(kContext).shape());
  const Value context = as_indices(with_rank(op.input(kContext), 2));
  const Int count = context.extent(0);
  Value trainable = not_equal(broadcast_to(matrix(op.input(kLocked), DType::kInt64, {}), context.shape()), 1);
  if (const bool trains_words = op.bool_arg(0, true); !trains_words) {
    const Value labels = unsqueeze(per_example(op.input(kLabelCount), DType::kInt64, count), {1});
    trainable = trainable & (iota(op.program(), context.extent(1)) >= context.extent(1) - labels);
  }
  const Value path = matrix(op.input(kPathInput), DType::kInt64, {count, 0});
  return train(op, {kPathInput, kDocument, op.input(kContext).rank() == 2, context, trainable, path});
}

// Skip-gram predicts from one word, or from the inference vector in its place.
Values skipgram(const Call& op) {
  enum Input : std::uint8_t { kWord = 0, kPathInput = 2, kDocument = 11 };
  const bool is_batch = op.input(kWord).size() != 1 && op.input(kTarget).size() != 1;
  const bool infers = !is_batch && op.input(kDocument).size() > 0;
  const Int count = is_batch ? op.input(kWord).size() : 1;
  require(infers || op.input(kWord).size() == count, "expected one word, found {}", op.input(kWord).shape());
  const Value context =
      infers ? full(op.program(), {DType::kInt64, {1, 0}}, 0) : reshape(as_indices(op.input(kWord)), {count, 1});

  // A node outside the vocabulary is skipped in a batch, and ends the path of a single example.
  const Value nodes = matrix(op.input(kPathInput), DType::kInt64, {count, 0});
  const Value outside =
      cast((nodes < 0) | (nodes >= op.input(std::size_t{kPathInput} + kWords).extent(0)), DType::kInt64);
  const Value path = where(is_batch ? outside : emit(Scan{.axis = 1}, {outside}), -1, nodes);
  const Value trainable = full(op.program(), {DType::kBool, context.shape()}, 1);
  return train(op, {kPathInput, kDocument, is_batch, context, trainable, path});
}

}  // namespace

void add_word2vec(Ops& ops) {
  ops.add("cbow", cbow);
  ops.add("skipgram", skipgram);
}

}  // namespace flatrun::ops::samediff
