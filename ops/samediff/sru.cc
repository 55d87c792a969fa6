// Simple recurrent units. Their gates depend on the input alone, so only the cell's sum is sequential.
#include "ops/primitives/recurrent.h"
#include "ops/samediff/gradients.h"
#include "ops/samediff/operands.h"
#include "ops/samediff/sequences.h"

namespace flatrun::ops::samediff {
namespace {

// Over a time-first x, from its three projections. `gain` scales the tanh of the cell.
struct Sru {
  struct Gradients {
    Values projections;
    Value skipped;  // of x, past the projections
    Value initial;
  };

  Sru(Value input, const Values& projections, Value bias, Value first_cell, Value tanh_gain)
      : x(input), candidate(projections[0]), initial(first_cell), gain(tanh_gain) {
    const Values biases = split_evenly(bias, 0, 2);
    forget = sigmoid(projections[1] + biases[0]);
    reset = sigmoid(projections[2] + biases[1]);
  }

  // h and c.
  Values run() const {
    const Value cells = emit(LinearRecurrence{}, {forget, (1 - forget) * candidate, initial});
    return {reset * gain * tanh(cells) + (1 - reset) * x, cells};
  }

  Gradients gradients(Value cells, Value of_last_cell, Value of_hidden) const {
    const Value squashed = tanh(cells);
    const Value direct = of_hidden * gain * reset * (1 - square(squashed));
    // From the last step to the first, what each hands to the cell before it.
    const Value handed =
        flip(emit(LinearRecurrence{}, {flip(forget, {0}), flip(forget * direct, {0}), of_last_cell}), {0});
    const Value total = direct + delayed(of_last_cell, handed, /*reverse=*/true);
    return {{total * (1 - forget), total * (delayed(initial, cells) - candidate) * forget * (1 - forget),
             of_hidden * (gain * squashed - x) * reset * (1 - reset)},
            of_hidden * (1 - reset),
            x.extent(0) == 0 ? of_last_cell : take(handed, 0, 0)};
  }

  Value x, candidate, forget, reset, initial, gain;
};

Values sru_cell(const Call& op) {
  const Value x = unsqueeze(float_input(op, 0, 2, "the input"), {0});
  const Int units = x.extent(2);
  const Sru cell(x, split_evenly(matmul(x, shaped_input(op, 2, {units, 3 * units}, "the weights")), 2, 3),
                 shaped_input(op, 3, {2 * units}, "the bias"), shaped_input(op, 1, op.input(0).shape(), "c"),
                 scalar_like(x, 1));
  const Values results = cell.run();
  return {like(op.input(1), results[0]), like(op.input(1), results[1])};
}

// What the layers' inputs start with: x, the weights, the bias, the initial c. The mask comes last.
struct Operands {
  Operands(const Call& op, Value time_first, std::size_t mask_input)
      : units(time_first.extent(2)),
        state{time_first.extent(1), units},
        bias(shaped_input(op, 2, {2 * units}, "the bias")),
        initial(shaped_input(op, 3, state, "the initial c")),
        mask(op.has_input(mask_input) ? shaped_input(op, mask_input, state, "the mask") : scalar_like(time_first, 1)),
        x(time_first * mask) {}

  Int units;
  Shape state;
  Value bias, initial, mask, x;
};

// Of the forget and reset gates' biases.
Value bias_gradients(const Sru::Gradients& gradients) {
  return bias_gradient(concat({gradients.projections[1], gradients.projections[2]}, 2));
}

// Its sequences are [batch, units, steps].
struct OneWay : Operands {
  OneWay(const Call& op, std::size_t mask_input)
      : Operands(op, move_axis(float_input(op, 0, 3, "the input"), 2, 0), mask_input),
        weights(shaped_input(op, 1, {3 * units, units}, "the weights")),
        layer(x, split_evenly(matmul(x, transposed(weights)), 2, 3), bias, initial, scalar_like(x, 1)) {}

  Value weights;
  Sru layer;
};

Values sru(const Call& op) {
  const Values results = OneWay(op, 4).layer.run();
  return {move_axis(results[0], 0, 2), move_axis(results[1], 0, 2)};
}

// The weights' gradient is for each sample.
Values sru_bp(const Call& op) {
  const OneWay way(op, 7);
  const auto sequence = [&](std::size_t index, std::string_view what) {
    return move_axis(shaped_input(op, index, op.input(0).shape(), what), 2, 0);
  };
  const Sru::Gradients gradients = way.layer.gradients(
      sequence(4, "c"), shaped_input(op, 5, way.state, "the gradient of c"), sequence(6, "the gradient of h"));
  const Value dz = concat(gradients.projections, 2);
  return {move_axis((gradients.skipped + matmul(dz, way.weights)) * way.mask, 0, 2),
          matmul(move_axis(dz, 0, 2), move_axis(way.x, 0, 1)), unsqueeze(bias_gradients(gradients), {0}),
          gradients.initial};
}

// The second half of the features runs backwards. This turns it round, or back again.
Value turned(Value sequence) {
  const Values halves = split_evenly(sequence, 2, 2);
  return concat({halves[0], flip(halves[1], {0})}, 2);
}

// Each feature has three neighbouring columns.
Value two_way_weights(const Call& op, const Operands& in) {
  return shaped_input(op, 1, {in.units, 3 * in.units}, "the weights");
}

Sru two_way_layer(const Call& op, const Operands& in) {
  const Value projected = matmul(in.x, two_way_weights(op, in));
  const Value triples = turned(reshape(projected, join(in.x.shape(), {3})));
  return {turned(in.x), {take(triples, 3, 0), take(triples, 3, 1), take(triples, 3, 2)}, in.bias, in.initial, in.mask};
}

Values sru_bi(const Call& op) {
  const Values results = two_way_layer(op, {op, float_input(op, 0, 3, "the input"), 4}).run();
  return {turned(results[0]), turned(results[1])};
}

// The weights' gradient is for each step.
Values sru_bi_bp(const Call& op) {
  const Operands in(op, float_input(op, 0, 3, "the input"), 7);
  const Sru::Gradients gradients = two_way_layer(op, in).gradients(
      turned(shaped_input(op, 4, in.x.shape(), "c")), shaped_input(op, 5, in.state, "the gradient of c"),
      turned(shaped_input(op, 6, in.x.shape(), "the gradient of h")));
  const Value dz = reshape(turned(stack(gradients.projections, 3)), {in.x.extent(0), in.state[0], 3 * in.units});
  return {(turned(gradients.skipped) + matmul(dz, transposed(two_way_weights(op, in)))) * in.mask,
          matmul(transposed(in.x), dz), bias_gradients(gradients), gradients.initial};
}

}  // namespace

void add_sru(Ops& ops) {
  ops.add("sruCell", sru_cell);
  ops.add("sru", sru);
  ops.add("sru_bp", sru_bp);
  ops.add("sru_bi", sru_bi);
  ops.add("sru_bi_bp", sru_bi_bp);
}

}  // namespace flatrun::ops::samediff
