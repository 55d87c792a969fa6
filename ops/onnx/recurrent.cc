#include "ops/onnx/recurrent_layer.h"

namespace flatrun::ops::onnx {
namespace {

using enum RecurrentLayer::Input;

Int units_of(const Call& op) { return op.input(kRecurrent).extent(-1); }

// Adds a side with float weights. The bias is in ONNX's order of gates.
void add_side(RecurrentLayer& layer, const Primitive& cells, Int side, Value bias, const Values& more = {}) {
  const auto matrix = [&](RecurrentLayer::Input input, Int depth, std::string_view name) {
    return transposed(layer.in_gate_order(layer.of_side(input, side, {layer.width(), depth}, name), 0));
  };
  const Value projected = matmul(layer.x(), matrix(kWeights, layer.x().extent(2), "W")) + layer.in_gate_order(bias, 0);
  layer.add(cells, side, projected, matrix(kRecurrent, layer.units(), "R"), more);
}

Values rnn(const Call& op) {
  RecurrentLayer layer(op, {0}, units_of(op));
  for (Int side = 0; side < layer.sides(); ++side) {
    const Rnn cells{layer.is_reverse(side), layer.activations(side, {&Activations::candidate})};
    const Values biases = layer.biases(side);
    add_side(layer, cells, side, biases[0] + biases[1]);
  }
  return layer.results();
}

Values gru(const Call& op) {
  RecurrentLayer layer(op, {1, 0, 2}, units_of(op));  // ONNX has update, reset, candidate
  for (Int side = 0; side < layer.sides(); ++side) {
    const Gru cells{layer.is_reverse(side), layer.activations(side, {&Activations::gate, &Activations::candidate}),
                    !op.flag("linear_before_reset")};
    const Values biases = layer.biases(side);
    const Values recurrent = split_evenly(biases[1], 0, 3);
    add_side(layer, cells, side, biases[0] + concat({recurrent[0], recurrent[1], full_like(recurrent[2], 0)}, 0),
             {recurrent[2]});
  }
  return layer.results();
}

Values lstm(const Call& op) {
  RecurrentLayer layer = RecurrentLayer::of_lstm(op, units_of(op));
  for (Int side = 0; side < layer.sides(); ++side) {
    const Values biases = layer.biases(side);
    add_side(layer, layer.lstm_cells(side), side, biases[0] + biases[1], layer.lstm_inputs(side));
  }
  return layer.results();
}

}  // namespace

void add_recurrent(Ops& ops) {
  ops.add("RNN", rnn);
  ops.add("GRU", gru);
  ops.add("LSTM", lstm);
}

}  // namespace flatrun::ops::onnx
