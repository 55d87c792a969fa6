#include "ops/primitives/recurrent.h"

#include "ops/onnx/named_activation.h"
#include "ops/onnx/operands.h"

namespace flatrun::ops::onnx {
namespace {

enum Input : std::uint8_t { kX, kWeights, kRecurrent, kBias, kLengths, kHidden, kCell, kPeepholes };

// The input, or zeros if it is left out.
Value parameter(const Call& op, Input input, const Shape& shape, std::string_view name) {
  if (input > kRecurrent && !op.has_input(input)) return full(op.program(), {op.input(kX).dtype(), shape}, 0);
  const Value given = op.input(input);
  require(given.shape() == shape, "{} must have shape {}, found {}", name, shape, given.shape());
  return given;
}

// Axis 0 has an equal part for each gate.
Value reorder_gates(Value x, const Ints& order) {
  const Values gates = split_evenly(x, 0, std::ssize(order));
  Values reordered;
  for (const Int gate : order) reordered.push_back(gates[gate]);
  return concat(reordered, 0);
}

// For each direction. `roles` says which a cell has, in the order of their names.
std::vector<Activations> read_activations(const Call& op, Int sides, const std::vector<Unary Activations::*>& roles) {
  Activations usual;
  if (has_attr(op, "clip")) {
    usual.clip = op.float_attr("clip");
    require(usual.clip > 0, "clip must be above 0, found {}", usual.clip);
  }
  std::vector all(sides, usual);
  const std::vector<double> alphas = floats_attr(op, "activation_alpha");
  const std::vector<double> betas = floats_attr(op, "activation_beta");
  if (!has_attr(op, "activations")) return all;
  const std::vector<std::string> names = strings_attr(op, "activations");
  // RNN's default has two names even for one direction, and gets written out.
  require(names.size() == sides * roles.size() || (roles.size() == 1 && names.size() == 2),
          "there must be {} activations, found {}", sides * roles.size(), names.size());
  auto name = names.begin();
  auto alpha = alphas.begin();
  auto beta = betas.begin();
  for (Activations& activations : all) {
    for (const auto role : roles) {
      auto [function, parameters] = activation_named(*name++);
      if (parameters > 0 && alpha != alphas.end()) function.alpha = *alpha++;
      if (parameters > 1 && beta != betas.end()) function.beta = *beta++;
      activations.*role = function;
    }
  }
  return all;
}

// What RNN, GRU and LSTM share. Each adds its directions in turn.
class Layer {
 public:
  // `order` has ONNX's place of each of the primitive's gates.
  Layer(const Call& op, Ints order) : op_(op), order_(std::move(order)), side_axis_(op.flag("layout") ? 1 : 0) {
    require(op.input(kX).rank() == 3, "X must have rank 3, found {}", op.input(kX).shape());
    x_ = move_axis(op.input(kX), side_axis_, 0);
    direction_ = op.string_attr("direction", "forward");
    require(direction_ == "forward" || direction_ == "reverse" || sides() == 2,
            "the direction must be forward, reverse or bidirectional, found '{}'", direction_);
    require(op.int_attr("hidden_size", units()) == units(), "hidden_size must be {}, as in R", units());
    if (!op.has_input(kLengths)) return;
    // Looking a length up checks that it is within the steps.
    lengths_ =
        gather(iota(op.program(), x_.extent(0) + 1), parameter(op, kLengths, {x_.extent(1)}, "sequence_lens"), 0);
  }

  Int sides() const { return direction_ == "bidirectional" ? 2 : 1; }
  Int units() const { return op_.input(kRecurrent).extent(-1); }
  bool is_reverse(Int side) const { return side == 1 || direction_ == "reverse"; }

  Value of_side(Input input, Int side, const Shape& shape, std::string_view name) const {
    return take(parameter(op_, input, join({sides()}, shape), name), 0, side);
  }

  Value state(Input input, Int side, std::string_view name) const {
    Shape shape{x_.extent(1), units()};
    shape.insert(shape.begin() + side_axis_, sides());
    return take(parameter(op_, input, shape, name), side_axis_, side);
  }

  // The input's and the recurrent one, in ONNX's order of gates.
  Values biases(Int side) const { return split_evenly(of_side(kBias, side, {2 * width()}, "B"), 0, 2); }

  // `more` are the primitive's inputs after those of every recurrence.
  void add(const Primitive& cells, Int side, Value bias, const Values& more = {}) {
    const auto matrix = [&](Input input, Int depth, std::string_view name) {
      return transposed(reorder_gates(of_side(input, side, {width(), depth}, name), order_));
    };
    Values inputs{matmul(x_, matrix(kWeights, x_.extent(2), "W")) + reorder_gates(bias, order_),
                  matrix(kRecurrent, units(), "R"), state(kHidden, side, "initial_h"), active_steps()};
    inputs.insert(inputs.end(), more.begin(), more.end());
    const Values results = op_.program().emit(cells, inputs);
    by_result_.resize(results.size());
    for (std::size_t i = 0; i < results.size(); ++i) {
      // A sample of no steps has last states of 0, as in ONNX Runtime.
      by_result_[i].push_back(i > 0 && lengths_ ? where(unsqueeze(lengths_ > 0, {1}), results[i], 0) : results[i]);
    }
  }

  Values results() const {
    // Joined batch before direction, as the next layer wants it: its transposition then cancels this one.
    Values joined{transpose(stack(by_result_[0], 2), side_axis_ == 1 ? Ints{1, 0, 2, 3} : Ints{0, 2, 1, 3})};
    for (std::size_t i = 1; i < by_result_.size(); ++i) joined.push_back(stack(by_result_[i], side_axis_));
    return joined;
  }

 private:
  Int width() const { return std::ssize(order_) * units(); }

  // [steps, batch]: whether the step is within the sample's length.
  Value active_steps() const {
    if (!lengths_) return full(op_.program(), {DType::kBool, pick(x_.shape(), {0, 1})}, 1);
    return unsqueeze(iota(op_.program(), x_.extent(0)), {1}) < lengths_;
  }

  const Call& op_;
  Ints order_;
  Int side_axis_;
  std::string direction_;
  Value x_;
  Value lengths_;
  std::vector<Values> by_result_;
};

Values rnn(const Call& op) {
  Layer layer(op, {0});
  const auto activations = read_activations(op, layer.sides(), {&Activations::candidate});
  for (Int side = 0; side < layer.sides(); ++side) {
    const Values biases = layer.biases(side);
    layer.add(Rnn{layer.is_reverse(side), activations[side]}, side, biases[0] + biases[1]);
  }
  return layer.results();
}

Values gru(const Call& op) {
  Layer layer(op, {1, 0, 2});  // ONNX has update, reset, candidate
  const auto activations = read_activations(op, layer.sides(), {&Activations::gate, &Activations::candidate});
  for (Int side = 0; side < layer.sides(); ++side) {
    const Values biases = layer.biases(side);
    const Values recurrent = split_evenly(biases[1], 0, 3);
    layer.add(Gru{layer.is_reverse(side), activations[side], !op.flag("linear_before_reset")}, side,
              biases[0] + concat({recurrent[0], recurrent[1], full_like(recurrent[2], 0)}, 0), {recurrent[2]});
  }
  return layer.results();
}

Values lstm(const Call& op) {
  Layer layer(op, {0, 2, 3, 1});  // ONNX has input, output, forget, candidate
  const auto activations =
      read_activations(op, layer.sides(), {&Activations::gate, &Activations::candidate, &Activations::output});
  for (Int side = 0; side < layer.sides(); ++side) {
    const Values biases = layer.biases(side);
    const Value peepholes = reorder_gates(layer.of_side(kPeepholes, side, {3 * layer.units()}, "P"), {0, 2, 1});
    const Lstm cells{
        .reverse = layer.is_reverse(side), .activations = activations[side], .coupled = op.flag("input_forget")};
    layer.add(cells, side, biases[0] + biases[1], {layer.state(kCell, side, "initial_c"), peepholes});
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
