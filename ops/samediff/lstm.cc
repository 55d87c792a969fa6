// The LSTMs that came before lstmLayer: lstm and lstmBlock, and their cells.
#include <array>
#include <cmath>

#include "ops/samediff/lstm_pass.h"
#include "ops/samediff/operands.h"
#include "ops/samediff/sequences.h"

namespace flatrun::ops::samediff {
namespace {

Value clipped(Value x, double limit) { return limit > 0 ? clip(x, -limit, limit) : x; }

Value with_forget_bias(Value bias, double forget_bias) {
  const Values parts = split_evenly(bias, 0, 4);
  return concat({parts[0], parts[1] + forget_bias, parts[2], parts[3]}, 0);
}

// A projection lies inside the recurrence, where the primitive has none. So its steps are written out.
Values projected_steps(const LstmPass& pass, Value projection, double limit) {
  const Value projected = matmul(pass.x, pass.weights) + pass.bias;
  const Values peepholes = split_evenly(pass.peepholes, 0, 3);
  const Int steps = pass.x.extent(0);
  Values hidden{pass.hidden};
  Values cells{pass.cell};
  for (const Value from_x : steps == 0 ? Values() : split_evenly(projected, 0, steps)) {
    const Values z = split_evenly(squeeze(from_x, {0}) + matmul(hidden.back(), pass.recurrent), 1, 4);
    const Value c = cells.back();
    const Value next = sigmoid(z[1] + c * peepholes[1]) * c + sigmoid(z[0] + c * peepholes[0]) * tanh(z[2]);
    const Value cell = cells.emplace_back(clipped(next, pass.cells.cell_clip));
    hidden.push_back(clipped(matmul(sigmoid(z[3] + cell * peepholes[2]) * tanh(cell), projection), limit));
  }
  return {slice(stack(hidden, 0), 0, 1, steps), slice(stack(cells, 0), 0, 1, steps)};
}

// Inputs: x, h, c, the input weights, the recurrent weights, the peepholes, the projection, the bias.
// Results: h and c for every step.
Values lstm(const Call& op, Value x) {
  const bool has_projection = op.int_arg(1) != 0;
  const Int units = op.input(2).extent(-1);
  const Int outputs = has_projection ? op.input(1).extent(-1) : units;
  const Value hidden = shaped_input(op, 1, {x.extent(1), outputs}, "h");
  const LstmPass pass{.x = x,
                      .weights = shaped_input(op, 3, {x.extent(2), 4 * units}, "the input weights"),
                      .recurrent = shaped_input(op, 4, {outputs, 4 * units}, "the recurrent weights"),
                      .bias = with_forget_bias(shaped_input(op, 7, {4 * units}, "the bias"), op.float_arg(2)),
                      .hidden = hidden,
                      .cell = shaped_input(op, 2, {x.extent(1), units}, "c"),
                      .peepholes = op.int_arg(0) != 0 ? shaped_input(op, 5, {3 * units}, "the peepholes")
                                                      : full(op.program(), {x.dtype(), {3 * units}}, 0),
                      .active = active_steps(x),
                      .cells = {.cell_clip = op.float_arg(0), .keeps_cells = true}};
  if (has_projection) {
    return projected_steps(pass, shaped_input(op, 6, {units, outputs}, "the projection"), std::abs(op.float_arg(1)));
  }
  const Values results = pass.run();
  return {results[0], results[3]};
}

// From the order input, candidate, forget, output.
Value reorder_gates(Value x) {
  const Values gates = split_evenly(x, -1, 4);
  return concat({gates[0], gates[2], gates[1], gates[3]}, -1);
}

// Inputs: x, c, h, the weights of x and h in one, three peepholes, the bias.
// Results, for every step: the input gate, c, the forget gate, the output gate, the candidate, tanh(c) and h.
Values lstm_block(const Call& op, Value x) {
  const Int units = op.input(1).extent(-1);
  const Values weights = split(reorder_gates(shaped_input(op, 3, {x.extent(2) + units, 4 * units}, "the weights")), 0,
                               {x.extent(2), units});
  const auto peephole = [&](std::size_t index) {
    return op.int_arg(0) != 0 ? shaped_input(op, index, {units}, "a peephole")
                              : full(op.program(), {x.dtype(), {units}}, 0);
  };
  const LstmPass pass{
      .x = x,
      .weights = weights[0],
      .recurrent = weights[1],
      .bias = with_forget_bias(reorder_gates(shaped_input(op, 7, {4 * units}, "the bias")), op.float_arg(0)),
      .hidden = shaped_input(op, 2, {x.extent(1), units}, "h"),
      .cell = shaped_input(op, 1, {x.extent(1), units}, "c"),
      .peepholes = concat({peephole(4), peephole(5), peephole(6)}, 0),
      .active = active_steps(x),
      .cells = {.cell_clip = op.float_arg(1)}};
  const auto [previous_h, previous_c, h, c, z] = pass.trace();
  return {sigmoid(z[0]), c, sigmoid(z[1]), sigmoid(z[3]), tanh(z[2]), tanh(c), h};
}

// A length comes before those inputs, and is ignored.
Values lstm_block_layer(const Call& given) {
  const Values inputs(given.inputs().begin() + 1, given.inputs().end());
  const Call op(given.node(), given.program(), inputs);
  const std::array<Ints, 3> to_time_first{{{0, 1, 2}, {2, 0, 1}, {1, 0, 2}}};
  const Int layout = op.int_arg(1);
  require(layout >= 0 && layout < std::ssize(to_time_first), "the layout must be 0 to 2, found {}", layout);
  Values results = lstm_block(op, transpose(float_input(op, 0, 3, "the input"), to_time_first[layout]));
  for (Value& result : results) result = transpose(result, inverse_permutation(to_time_first[layout]));
  return results;
}

// A cell is a layer of one step.
Value one_step(const Call& op) { return unsqueeze(float_input(op, 0, 2, "the input"), {0}); }

Values without_steps(Values results) {
  for (Value& result : results) result = squeeze(result, {0});
  return results;
}

}  // namespace

void add_lstm(Ops& ops) {
  ops.add("lstm", [](const Call& op) { return lstm(op, float_input(op, 0, 3, "the input")); });
  ops.add("lstmCell", [](const Call& op) { return without_steps(lstm(op, one_step(op))); });
  ops.add("lstmBlock", lstm_block_layer);
  ops.add("lstmBlockCell", [](const Call& op) { return without_steps(lstm_block(op, one_step(op))); });
}

}  // namespace flatrun::ops::samediff
