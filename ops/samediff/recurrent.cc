// Plain RNNs and GRUs.
#include "ops/primitives/recurrent.h"

#include "ops/samediff/call.h"
#include "ops/samediff/gradients.h"
#include "ops/samediff/operands.h"
#include "ops/samediff/sequences.h"

namespace flatrun::ops::samediff {
namespace {

// Inputs: x; for each direction, the input weights, the recurrent weights and two biases in one; then, optionally,
// the initial h of each direction; then, optionally, the lengths.
// Results: the sequence of each direction, then the last h of each.
Values rnn(const Call& op, std::size_t directions, bool time_first) {
  const Ints order = time_first ? Ints{0, 1, 2} : Ints{1, 0, 2};
  const Value x = transpose(float_input(op, 0, 3, "the input"), order);
  const std::size_t states = 1 + 3 * directions;
  const bool has_states = op.has_input(states + directions - 1) && op.input(states).rank() == 2;
  const Value active = active_steps(x, op.optional_input(has_states ? states + directions : states));
  Values results(2 * directions);
  for (std::size_t side = 0; side < directions; ++side) {
    const std::size_t first = 1 + 3 * side;
    const Int units = op.input(first).extent(-1);
    const Shape state{x.extent(1), units};
    const Value weights = shaped_input(op, first, {x.extent(2), units}, "the input weights");
    const Value recurrent = shaped_input(op, first + 1, {units, units}, "the recurrent weights");
    const Values biases = split_evenly(shaped_input(op, first + 2, {2 * units}, "the bias"), 0, 2);
    const Value hidden = has_states ? shaped_input(op, states + side, state, "the initial h")
                                    : full(op.program(), {x.dtype(), state}, 0);
    const Value projected = matmul(x, weights) + (biases[0] + biases[1]);
    const Values out = op.program().emit(Rnn{.reverse = side == 1}, {projected, recurrent, hidden, active});
    results[side] = transpose(out[0], order);
    results[directions + side] = out[1];
  }
  return results;
}

Values static_rnn(const Call& op) { return rnn(op, 1, true); }

Values dynamic_rnn(const Call& op) { return cast_all(rnn(op, 1, op.int_arg(0, 0) != 0), op.input(2).dtype()); }

Values static_bidirectional_rnn(const Call& op) {
  const Values out = rnn(op, 2, true);
  return {concat({out[0], out[1]}, 2), out[2], out[3]};
}

Values dynamic_bidirectional_rnn(const Call& op) { return rnn(op, 2, op.int_arg(0, 0) != 0); }

// Here, unlike in `gru`, the reset gate acts before the recurrent product.
struct GruCell {
  explicit GruCell(const Call& op) : x(float_input(op, 0, 2, "the input")) {
    const Int units = op.input(1).extent(-1);
    h = shaped_input(op, 1, {x.extent(0), units}, "h");
    gate_weights = shaped_input(op, 2, {x.extent(1) + units, 2 * units}, "the gate weights");
    candidate_weights = shaped_input(op, 3, {x.extent(1) + units, units}, "the candidate weights");
    gate_input = concat({x, h}, 1);
    gates = sigmoid(matmul(gate_input, gate_weights) + shaped_input(op, 4, {2 * units}, "the gate bias"));
    reset = slice(gates, 1, 0, units);
    update = slice(gates, 1, units, units);
    candidate_input = concat({x, reset * h}, 1);
    candidate = tanh(matmul(candidate_input, candidate_weights) + shaped_input(op, 5, {units}, "the candidate bias"));
  }

  Value x, h, gate_weights, candidate_weights, gate_input, gates, reset, update, candidate_input, candidate;
};

Values gru_cell(const Call& op) {
  const GruCell cell(op);
  return {cell.reset, cell.update, cell.candidate, cell.update * cell.h + (1 - cell.update) * cell.candidate};
}

// Inputs: those of the cell, then a gradient for each of its results.
Values gru_cell_bp(const Call& op) {
  const GruCell cell(op);
  const auto gradient = [&](std::size_t result) { return shaped_input(op, 6 + result, cell.h.shape(), "a gradient"); };
  const Ints x_and_h{cell.x.extent(1), cell.h.extent(1)};
  const Value d_candidate = (gradient(2) + gradient(3) * (1 - cell.update)) * (1 - square(cell.candidate));
  const Values via_candidate = split(matmul(d_candidate, transposed(cell.candidate_weights)), 1, x_and_h);
  const Value of_reset = gradient(0) + via_candidate[1] * cell.h;
  const Value of_update = gradient(1) + gradient(3) * (cell.h - cell.candidate);
  const Value d_gates = concat({of_reset, of_update}, 1) * cell.gates * (1 - cell.gates);
  const Values via_gates = split(matmul(d_gates, transposed(cell.gate_weights)), 1, x_and_h);
  return {via_gates[0] + via_candidate[0],
          gradient(3) * cell.update + via_gates[1] + via_candidate[1] * cell.reset,
          weight_gradient(cell.gate_input, d_gates),
          weight_gradient(cell.candidate_input, d_candidate),
          reshape(bias_gradient(d_gates), op.input(4).shape()),
          reshape(bias_gradient(d_candidate), op.input(5).shape())};
}

struct GruLayer {
  explicit GruLayer(const Call& op) : x(float_input(op, 0, 3, "the input")) {
    const Int units = op.input(1).extent(-1);
    initial = shaped_input(op, 1, {x.extent(1), units}, "the initial h");
    weights = shaped_input(op, 2, {x.extent(2), 3 * units}, "the input weights");
    recurrent = shaped_input(op, 3, {units, 3 * units}, "the recurrent weights");
    projected = matmul(x, weights) + shaped_input(op, 4, {3 * units}, "the bias");
    const Value no_bias = full(op.program(), {x.dtype(), {units}}, 0);
    sequence = emit(Gru{}, {projected, recurrent, initial, active_steps(x), no_bias});
  }

  Value x, initial, weights, recurrent, projected, sequence;
};

Value gru(const Call& op) { return cast(GruLayer(op).sequence, op.input(1).dtype()); }

// Once every h is known, the gates of all the steps are one product. Only the carried gradient is sequential.
Values gru_bp(const Call& op) {
  const auto [x, initial, weights, recurrent, projected, sequence] = GruLayer(op);
  const Value gradient = shaped_input(op, 5, sequence.shape(), "the gradient");
  const Value h = delayed(initial, sequence);
  const Values from_x = split_evenly(projected, 2, 3);
  const Values from_h = split_evenly(matmul(h, recurrent), 2, 3);
  const Value reset = sigmoid(from_x[0] + from_h[0]);
  const Value update = sigmoid(from_x[1] + from_h[1]);
  const Value candidate = tanh(from_x[2] + reset * from_h[2]);

  // Of the new h, for the argument of each activation.
  const Value candidate_slope = (1 - update) * (1 - square(candidate));
  const Value update_slope = (h - candidate) * update * (1 - update);
  const Value reset_slope = candidate_slope * from_h[2] * reset * (1 - reset);
  const Value recurrent_slopes = concat({reset_slope, update_slope, candidate_slope * reset}, 2);

  const Values carried = op.program().emit(GruGradient{}, {recurrent_slopes, recurrent, update, gradient});
  const Value total = tile(carried[0], {1, 1, 3});
  const Value d_projected = total * concat({reset_slope, update_slope, candidate_slope}, 2);
  return cast_all(
      {matmul(d_projected, transposed(weights)), carried[1], weight_gradient(x, d_projected),
       weight_gradient(h, total * recurrent_slopes), reshape(bias_gradient(d_projected), op.input(4).shape())},
      op.input(5).dtype());
}

}  // namespace

void add_recurrent(Ops& ops) {
  ops.add("static_rnn", static_rnn);
  ops.add("dynamic_rnn", dynamic_rnn);
  ops.add("static_bidirectional_rnn", static_bidirectional_rnn);
  ops.add("dynamic_bidirectional_rnn", dynamic_bidirectional_rnn);
  ops.add("gruCell", gru_cell);
  ops.add("gruCell_bp", gru_cell_bp);
  ops.add("gru", gru);
  ops.add("gru_bp", gru_bp);
}

}  // namespace flatrun::ops::samediff
