// What RNN, GRU and the forms of LSTM share.
#pragma once

#include "ops/onnx/call.h"
#include "ops/primitives/recurrent.h"

namespace flatrun::ops::onnx {

// An op adds each direction, or side, in turn, and then takes the results.
class RecurrentLayer {
 public:
  enum Input : std::uint8_t { kX, kWeights, kRecurrent, kBias, kLengths, kHidden, kCell, kPeepholes };

  // `order` has ONNX's place of each of the primitive's gates.
  RecurrentLayer(const Call& op, Ints order, Int units);
  static RecurrentLayer of_lstm(const Call& op, Int units);

  Value x() const { return x_; }  // [steps, batch, features]
  Int sides() const { return direction_ == "bidirectional" ? 2 : 1; }
  Int units() const { return units_; }
  Int width() const { return std::ssize(order_) * units_; }  // of all the gates
  bool is_reverse(Int side) const { return side == 1 || direction_ == "reverse"; }

  // One side's part of an input, which has this shape. An optional input that is left out is zeros.
  Value of_side(Input input, Int side, const Shape& shape, std::string_view name) const;
  // From ONNX's order of gates along the axis to the primitive's.
  Value in_gate_order(Value x, Int axis) const;
  // The input's and the recurrent one, in ONNX's order of gates.
  Values biases(Int side) const;
  // `roles` says which activations a cell has, in the order of their names.
  Activations activations(Int side, const std::vector<Unary Activations::*>& roles) const;

  // An LSTM's attributes, and its inputs after those of every recurrence.
  Lstm lstm_cells(Int side) const;
  Values lstm_inputs(Int side) const;

  // `more` are the primitive's inputs after those of every recurrence.
  void add(const Primitive& cells, Int side, Value projected, Value recurrent, const Values& more);
  Values results() const;

 private:
  Value parameter(Input input, const Shape& shape, std::string_view name) const;
  Value state(Input input, Int side, std::string_view name) const;
  Value active_steps() const;

  const Call& op_;
  Ints order_;
  Int units_;
  Int side_axis_;
  std::string direction_;
  Value x_;
  Value lengths_;
  std::vector<Values> by_result_;
};

}  // namespace flatrun::ops::onnx
