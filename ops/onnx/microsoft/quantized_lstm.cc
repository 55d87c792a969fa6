// LSTM with 8-bit weights, which are stored transposed: [sides, depth, 4 * units].
#include "ops/expr/quantization.h"
#include "ops/onnx/recurrent_layer.h"
#include "ops/primitives/dynamic_quantization.h"

namespace flatrun::ops::onnx {
namespace {

using enum RecurrentLayer::Input;

// One side's matrix, with a scale and a zero point for each column.
Quantized weights_of(const Call& op, const RecurrentLayer& layer, RecurrentLayer::Input input, Int side) {
  constexpr std::size_t kWeightScale = kPeepholes + 1;  // then its zero point, and the same for the recurrent weights
  const bool is_recurrent = input == kRecurrent;
  const std::string_view name = is_recurrent ? "R" : "W";
  const Value matrix =
      layer.of_side(input, side, {is_recurrent ? layer.units() : layer.x().extent(2), layer.width()}, name);
  require(is_byte(matrix.dtype()), "{} must be int8 or uint8, found {}", name, matrix.dtype());

  const auto for_columns = [&](std::size_t index, DType dtype, std::string_view part) {
    const Value given = op.input(index);
    const TensorType each_side{dtype, {layer.sides()}};
    const TensorType each_column{dtype, {layer.sides(), layer.width()}};
    require(given.type() == each_side || given.type() == each_column, "{}_{} must be {} or {}, found {}", name, part,
            each_side, each_column, given.type());
    return layer.in_gate_order(broadcast_to(take(given, 0, side), {layer.width()}), 0);
  };
  const std::size_t scale = kWeightScale + (is_recurrent ? 2 : 0);
  return {layer.in_gate_order(matrix, 1), for_columns(scale, DType::kFloat32, "scale"),
          for_columns(scale + 1, matrix.dtype(), "zero_point")};
}

Values dynamic_quantize_lstm(const Call& op) {
  require(op.input(kRecurrent).rank() == 3, "R must have rank 3, found {}", op.input(kRecurrent).shape());
  RecurrentLayer layer = RecurrentLayer::of_lstm(op, op.input(kRecurrent).extent(1));
  const Quantized x = quantize_dynamically(layer.x());
  for (Int side = 0; side < layer.sides(); ++side) {
    const Quantized weights = weights_of(op, layer, kWeights, side);
    const Quantized recurrent = weights_of(op, layer, kRecurrent, side);
    const Values biases = layer.biases(side);
    const Value sums = integer_matmul(x.integers, x.zero, weights.integers, weights.zero, DType::kFloat32);
    const Value projected = sums * (x.scale * weights.scale) + layer.in_gate_order(biases[0] + biases[1], 0);
    Values more = layer.lstm_inputs(side);
    more.insert(more.end(), {recurrent.scale, recurrent.zero});
    layer.add(QuantizedLstm{layer.lstm_cells(side)}, side, projected, recurrent.integers, more);
  }
  return layer.results();
}

}  // namespace

void add_quantized_lstm(Ops& ops) { ops.add("com.microsoft.DynamicQuantizeLSTM", dynamic_quantize_lstm); }

}  // namespace flatrun::ops::onnx
