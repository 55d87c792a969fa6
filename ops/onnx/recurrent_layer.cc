#include "ops/onnx/recurrent_layer.h"

#include "ops/onnx/named_activation.h"
#include "ops/onnx/operands.h"

namespace flatrun::ops::onnx {
namespace {

// The axis has an equal part for each gate.
Value reorder_gates(Value x, Int axis, const Ints& order) {
  const Values gates = split_evenly(x, axis, std::ssize(order));
  Values reordered;
  for (const Int gate : order) reordered.push_back(gates[gate]);
  return concat(reordered, axis);
}

}  // namespace

RecurrentLayer::RecurrentLayer(const Call& op, Ints order, Int units)
    : op_(op), order_(std::move(order)), units_(units), side_axis_(op.flag("layout") ? 1 : 0) {
  require(op.input(kX).rank() == 3, "X must have rank 3, found {}", op.input(kX).shape());
  x_ = move_axis(op.input(kX), side_axis_, 0);
  direction_ = op.string_attr("direction", "forward");
  require(direction_ == "forward" || direction_ == "reverse" || sides() == 2,
          "the direction must be forward, reverse or bidirectional, found '{}'", direction_);
  require(op.int_attr("hidden_size", units) == units, "hidden_size must be {}, as in R", units);
  if (!op.has_input(kLengths)) return;
  // Looking a length up checks that it is within the steps.
  lengths_ = gather(iota(op.program(), x_.extent(0) + 1), parameter(kLengths, {x_.extent(1)}, "sequence_lens"), 0);
}

RecurrentLayer RecurrentLayer::of_lstm(const Call& op, Int units) {
  return {op, {0, 2, 3, 1}, units};  // ONNX has input, output, forget, candidate
}

Value RecurrentLayer::of_side(Input input, Int side, const Shape& shape, std::string_view name) const {
  return take(parameter(input, join({sides()}, shape), name), 0, side);
}

Value RecurrentLayer::in_gate_order(Value x, Int axis) const { return reorder_gates(x, axis, order_); }

Values RecurrentLayer::biases(Int side) const { return split_evenly(of_side(kBias, side, {2 * width()}, "B"), 0, 2); }

Activations RecurrentLayer::activations(Int side, const std::vector<Unary Activations::*>& roles) const {
  Activations found;
  if (has_attr(op_, "clip")) {
    found.clip = op_.float_attr("clip");
    require(found.clip > 0, "clip must be above 0, found {}", found.clip);
  }
  const std::vector<double> alphas = floats_attr(op_, "activation_alpha");
  const std::vector<double> betas = floats_attr(op_, "activation_beta");
  if (!has_attr(op_, "activations")) return found;
  const std::vector<std::string> names = strings_attr(op_, "activations");
  // RNN's default has two names even for one direction, and gets written out.
  require(names.size() == sides() * roles.size() || (roles.size() == 1 && names.size() == 2),
          "there must be {} activations, found {}", sides() * roles.size(), names.size());
  // The first side's functions take their parameters before the second's do.
  auto alpha = alphas.begin();
  auto beta = betas.begin();
  for (std::size_t i = 0; i < (side + 1) * roles.size(); ++i) {
    auto [function, parameters] = activation_named(names[i]);
    if (parameters > 0 && alpha != alphas.end()) function.alpha = *alpha++;
    if (parameters > 1 && beta != betas.end()) function.beta = *beta++;
    found.*roles[i % roles.size()] = function;
  }
  return found;
}

Lstm RecurrentLayer::lstm_cells(Int side) const {
  return {.reverse = is_reverse(side),
          .activations = activations(side, {&Activations::gate, &Activations::candidate, &Activations::output}),
          .coupled = op_.flag("input_forget")};
}

Values RecurrentLayer::lstm_inputs(Int side) const {
  return {state(kCell, side, "initial_c"), reorder_gates(of_side(kPeepholes, side, {3 * units_}, "P"), 0, {0, 2, 1})};
}

void RecurrentLayer::add(const Primitive& cells, Int side, Value projected, Value recurrent, const Values& more) {
  Values inputs{projected, recurrent, state(kHidden, side, "initial_h"), active_steps()};
  inputs.insert(inputs.end(), more.begin(), more.end());
  const Values results = op_.program().emit(cells, inputs);
  by_result_.resize(results.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    // A sample of no steps has last states of 0, as in ONNX Runtime.
    by_result_[i].push_back(i > 0 && lengths_ ? where(unsqueeze(lengths_ > 0, {1}), results[i], 0) : results[i]);
  }
}

Values RecurrentLayer::results() const {
  // Joined batch before direction, as the next layer wants it: its transposition then cancels this one.
  Values joined{transpose(stack(by_result_[0], 2), side_axis_ == 1 ? Ints{1, 0, 2, 3} : Ints{0, 2, 1, 3})};
  for (std::size_t i = 1; i < by_result_.size(); ++i) joined.push_back(stack(by_result_[i], side_axis_));
  return joined;
}

Value RecurrentLayer::parameter(Input input, const Shape& shape, std::string_view name) const {
  if (input > kRecurrent && !op_.has_input(input)) return full(op_.program(), {x_.dtype(), shape}, 0);
  const Value given = op_.input(input);
  require(given.shape() == shape, "{} must have shape {}, found {}", name, shape, given.shape());
  return given;
}

Value RecurrentLayer::state(Input input, Int side, std::string_view name) const {
  Shape shape{x_.extent(1), units_};
  shape.insert(shape.begin() + side_axis_, sides());
  return take(parameter(input, shape, name), side_axis_, side);
}

// [steps, batch]: whether the step is within the sample's length.
Value RecurrentLayer::active_steps() const {
  if (!lengths_) return full(op_.program(), {DType::kBool, pick(x_.shape(), {0, 1})}, 1);
  return unsqueeze(iota(op_.program(), x_.extent(0)), {1}) < lengths_;
}

}  // namespace flatrun::ops::onnx
