#include "ops/primitives/recurrent.h"

#include "ops/onnx/call.h"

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

// Axis 1 has an equal part for each gate.
Value reorder_gates(Value x, const Ints& order) {
  const Values gates = split_evenly(x, 1, std::ssize(order));
  Values reordered;
  for (const Int gate : order) reordered.push_back(gates[gate]);
  return concat(reordered, 1);
}

Unary activation(const std::string& name) {
  if (name == "Sigmoid") return {UnaryOp::kSigmoid};
  if (name == "Tanh") return {UnaryOp::kTanh};
  require_supported(name == "Relu", "the activation '{}' is not supported", name);
  return {UnaryOp::kRelu};
}

// One for each direction.
std::vector<Lstm> read_cells(const Call& op) {
  require_supported(!op.flag("input_forget"), "input_forget is not supported");
  const std::string direction = op.string_attr("direction", "forward");
  std::vector<Lstm> cells(direction == "bidirectional" ? 2 : 1);
  cells.back().reverse = direction != "forward";
  require(direction == "forward" || direction == "reverse" || cells.size() == 2, "the direction cannot be '{}'",
          direction);
  if (const graph::Attribute* names = op.attribute("activations")) {
    require(names->strings.size() == 3 * cells.size(), "there must be {} activations, found {}", 3 * cells.size(),
            names->strings.size());
    for (auto name = names->strings.begin(); Lstm& cell : cells) {
      for (Unary* function : {&cell.gate, &cell.candidate, &cell.output}) *function = activation(*name++);
    }
  }
  return cells;
}

// [steps, batch]: whether the step is within the sample's length.
Value active_steps(const Call& op, Int steps, Int batch) {
  if (!op.has_input(kLengths)) return full(op.program(), {DType::kBool, {steps, batch}}, 1);
  return unsqueeze(iota(op.program(), steps), {1}) < as_indices(parameter(op, kLengths, {batch}, "sequence_lens"));
}

Values lstm(const Call& op) {
  require(op.input(kX).rank() == 3, "X must have 3 axes, found {}", op.input(kX).shape());
  const bool batch_first = op.flag("layout");
  const Value x = move_axis(op.input(kX), batch_first ? 1 : 0, 0);
  const std::vector<Lstm> cells = read_cells(op);
  const Int sides = std::ssize(cells);
  const Int batch = x.extent(1);
  const Int units = op.input(kRecurrent).extent(-1);
  require(op.int_attr("hidden_size", units) == units, "hidden_size must be {}, as in R", units);

  const Ints order{0, 2, 3, 1};  // ONNX has input, output, forget, candidate
  const Value weights = reorder_gates(parameter(op, kWeights, {sides, 4 * units, x.extent(2)}, "W"), order);
  const Value recurrent = reorder_gates(parameter(op, kRecurrent, {sides, 4 * units, units}, "R"), order);
  const Values biases = split_evenly(parameter(op, kBias, {sides, 8 * units}, "B"), 1, 2);
  const Value bias = reorder_gates(biases[0] + biases[1], order);
  const Value peepholes = reorder_gates(parameter(op, kPeepholes, {sides, 3 * units}, "P"), {0, 2, 1});
  const Int side_axis = batch_first ? 1 : 0;
  const Shape state = batch_first ? Shape{batch, sides, units} : Shape{sides, batch, units};
  const Value hidden = parameter(op, kHidden, state, "initial_h");
  const Value cell = parameter(op, kCell, state, "initial_c");
  const Value active = active_steps(op, x.extent(0), batch);

  Values sequences;
  Values last_hidden;
  Values last_cell;
  for (Int side = 0; side < sides; ++side) {
    const Value projected = matmul(x, transposed(take(weights, 0, side))) + take(bias, 0, side);
    const Values results =
        op.program().emit(cells[side], {projected, transposed(take(recurrent, 0, side)), take(hidden, side_axis, side),
                                        active, take(cell, side_axis, side), take(peepholes, 0, side)});
    sequences.push_back(results[0]);
    last_hidden.push_back(results[1]);
    last_cell.push_back(results[2]);
  }
  // Joined batch before direction, as the next layer wants it: its transposition then cancels this one.
  const Value y = transpose(stack(sequences, 2), batch_first ? Ints{1, 0, 2, 3} : Ints{0, 2, 1, 3});
  return {y, stack(last_hidden, side_axis), stack(last_cell, side_axis)};
}

}  // namespace

void add_recurrent(Ops& ops) { ops.add("LSTM", lstm); }

}  // namespace flatrun::ops::onnx
