// BERT's first layer as one op: the sum of three embeddings, normalised.
#include "ops/expr/attention.h"
#include "ops/onnx/microsoft/layers.h"
#include "ops/onnx/operands.h"
#include "ops/onnx/quantization.h"

namespace flatrun::ops::onnx {
namespace {

// Those that the float and the quantised op share.
enum Input : std::uint8_t { kWords, kSegments, kWordTable, kPositionTable, kSegmentTable, kScale, kShift, kMask };

// The real numbers that some elements of an input stand for.
using Decoder = Value (*)(const Call& op, Input input, Value elements);

// Results: y, each sample's count of tokens that the mask keeps, and the sum that was normalised.
Values embed_and_normalize(const Call& op, Value positions, Decoder decode, DType dtype) {
  const Value words = op.input(kWords);
  require(words.rank() == 2, "input_ids must have rank 2, found {}", words.shape());
  require(op.has_input(kSegments) == op.has_input(kSegmentTable),
          "segment_ids and segment_embedding must be given together");
  const auto embedding = [&](Input table, Value ids) {
    require(op.input(table).rank() == 2, "an embedding table must have rank 2, found {}", op.input(table).shape());
    return decode(op, table, gather(op.input(table), ids, 0));
  };
  if (!positions) positions = iota(op.program(), words.extent(1));
  Value x = plus_residual(embedding(kWordTable, words), embedding(kPositionTable, positions));
  if (op.has_input(kSegments)) x = plus_residual(x, embedding(kSegmentTable, op.input(kSegments)));
  const auto parameter = [&](Input input) { return decode(op, input, per_column(op, input, x)); };
  const Value y = standardize(x, -1, op.float_attr("epsilon", 1e-12F)) * parameter(kScale) + parameter(kShift);

  const Value mask = op.has_input(kMask) ? op.input(kMask) : full_like(words, 0);
  require(mask.shape() == words.shape(), "the mask must have shape {}, found {}", words.shape(), mask.shape());
  return {cast(y, dtype), flatten(sum(cast(equal(mask, 1), DType::kInt32), {1})), cast(x, dtype)};
}

Values embed_layer_normalization(const Call& op) {
  op.ignore("mask_index_type");
  const Decoder widen = [](const Call& /*op*/, Input /*input*/, Value elements) { return widened_float(elements); };
  return embed_and_normalize(op, op.optional_input(kMask + 1), widen, op.input(kWordTable).dtype());
}

// After the mask come a scale for each of the five weights, and then a zero point for each.
Value dequantized(const Call& op, Input input, Value elements) {
  constexpr std::size_t kWeights = kMask - kWordTable;
  const std::size_t scale = kMask + 1 + (input - kWordTable);
  const DType dtype = op.input(input).dtype();
  return dequantize({cast(elements, dtype), one_number(op.input(scale), text("the scale of input {}", +input)),
                     one_number(zero_point(op, scale + kWeights, dtype), text("the zero point of input {}", +input))});
}

}  // namespace

void add_embedding(Ops& ops) {
  ops.add("com.microsoft.EmbedLayerNormalization", embed_layer_normalization);
  ops.add("com.microsoft.QEmbedLayerNormalization",
          [](const Call& op) { return embed_and_normalize(op, {}, dequantized, DType::kFloat32); });
}

}  // namespace flatrun::ops::onnx
