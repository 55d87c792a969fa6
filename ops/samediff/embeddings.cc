#include "ops/primitives/word2vec.h"
#include "ops/samediff/call.h"
#include "ops/samediff/operands.h"

namespace flatrun::ops::samediff {
namespace {

// One step of word2vec's continuous bag of words, on one example or a batch. Inputs that are not used are empty.
// The results are the inputs, with the tables and the inference vector trained.
Values cbow(const Call& op) {
  // clang-format off
  enum Input : std::uint8_t {
    kUnused, kTarget, kContext, kPath, kCodes, kWords, kNodes, kOutputs, kSigmoids, kUnigrams, kRate, kSeed,
    kLabelCount, kLocked, kDocument,
  };
  // clang-format on
  const Value words = float_input(op, kWords, 2, "the word vectors");
  require(op.input(kContext).rank() <= 2, "the context must have rank 2 at most, found {}", op.input(kContext).shape());
  const bool is_batch = op.input(kContext).rank() == 2;
  const Value context = as_indices(with_rank(op.input(kContext), 2));
  const Int examples = context.extent(0);
  const auto matrix = [&](Input index, DType dtype, const Shape& if_empty) {
    const Value x = op.input(index);
    return x.size() == 0 ? full(op.program(), {dtype, if_empty}, 0) : cast(with_rank(x, 2), dtype);
  };
  const auto vector = [&](Input index, DType dtype) { return cast(flatten(op.input(index)), dtype); };
  const auto per_example = [&](Input index, DType dtype) {
    return broadcast_to(flatten(matrix(index, dtype, {})), {examples});
  };

  Value trainable = not_equal(broadcast_to(matrix(kLocked, DType::kInt64, {}), context.shape()), 1);
  if (const bool trains_words = op.bool_arg(0, true); !trains_words) {
    const Value first_label = context.extent(1) - unsqueeze(per_example(kLabelCount, DType::kInt64), {1});
    trainable = trainable & (iota(op.program(), context.extent(1)) >= first_label);
  }
  const DType dtype = words.dtype();
  const Shape no_rows{0, words.extent(1)};
  const Value document = is_batch ? full(op.program(), {dtype, {0}}, 0) : vector(kDocument, dtype);
  const Values trained = op.program().emit(
      Word2Vec{.negative_samples = op.int_arg(1, 0), .signed_draws = !is_batch},
      {words, matrix(kNodes, dtype, no_rows), matrix(kOutputs, dtype, no_rows), document, vector(kSigmoids, dtype),
       vector(kUnigrams, DType::kInt64), context, trainable, matrix(kPath, DType::kInt64, {examples, 0}),
       matrix(kCodes, dtype, {examples, 0}), per_example(kTarget, DType::kInt64), per_example(kRate, DType::kFloat64),
       per_example(kSeed, DType::kInt64)});

  Values results = op.inputs();
  for (std::size_t next = 0; const Input index : {kWords, kNodes, kOutputs, kDocument}) {
    const Value table = trained[next++];
    if (table.size() > 0) results[index] = cast(reshape(table, results[index].shape()), results[index].dtype());
  }
  return results;
}

}  // namespace

void add_embeddings(Ops& ops) { ops.add("cbow", cbow); }

}  // namespace flatrun::ops::samediff
