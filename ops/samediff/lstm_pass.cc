#include "ops/samediff/lstm_pass.h"

#include "ops/samediff/formulas.h"
#include "ops/samediff/gradients.h"
#include "ops/samediff/sequences.h"

namespace flatrun::ops::samediff {
namespace {

Value apply(const Unary& function, Value x) { return emit(function, {x}); }

Value slope(const Unary& function, Value x) {
  using enum UnaryOp;
  const auto& [op, alpha, beta] = function;
  switch (op) {
    case kTanh:
      return tanh_slope(x);
    case kSigmoid:
      return sigmoid_slope(x);
    case kRelu:
    case kThresholdedRelu:
      return indicator(x > alpha, x);
    case kAffine:
      return full_like(x, alpha);
    case kLeakyRelu:
      return where(x < 0, alpha, scalar_like(x, 1));
    case kScaledTanh:
      return alpha * beta * tanh_slope(beta * x);
    case kHardSigmoid:
      return hard_sigmoid_slope(x);
    case kElu:
      return where(x < 0, alpha * exp(x), 1);
    case kSoftsign:
      return softsign_slope(x);
    case kSoftplus:
      return sigmoid(x);
    default:
      fail(ErrorKind::kInternal, "an LSTM has no gradient for {}", name_of(op));
  }
}

Values steps_of(const LstmPass& pass, const Lstm& cells, Value projected) {
  return pass.x.program().emit(cells, {projected, pass.recurrent, pass.hidden, pass.active, pass.cell, pass.peepholes});
}

}  // namespace

Values LstmPass::run() const { return steps_of(*this, cells, matmul(x, weights) + bias); }

// Once every state is known, the gates of all the steps are one product.
LstmPass::Trace LstmPass::trace() const {
  Lstm keeping = cells;
  keeping.keeps_cells = true;
  const Value projected = matmul(x, weights) + bias;
  const Values results = steps_of(*this, keeping, projected);
  const Value held = where(unsqueeze(active, {2}), results[0], hidden);  // h is 0 before the first step, but not c
  Trace trace{delayed(hidden, held, cells.reverse), delayed(cell, results[3], cells.reverse), results[0], results[3]};
  const Values z = split_evenly(projected + matmul(trace.previous_hidden, recurrent), 2, 4);
  const Values peeps = split_evenly(peepholes, 0, 3);
  trace.arguments = {z[0] + trace.previous_cell * peeps[0], z[1] + trace.previous_cell * peeps[1], z[2],
                     z[3] + trace.cell * peeps[2]};
  return trace;
}

Values LstmPass::gradients(const Values& of_results) const {
  const auto [previous_h, previous_c, h, c, z] = trace();
  const auto& [gate, candidate, output, argument_clip] = cells.activations;
  const Values peeps = split_evenly(peepholes, 0, 3);
  const auto unless_clipped = [&, cell_now = c](Value value) {
    return cells.cell_clip > 0 ? where(abs(cell_now) < cells.cell_clip, value, 0) : value;
  };
  // Of the new c for the first three gates' arguments, and of the new h for the last.
  const Values slopes{unless_clipped(apply(candidate, z[2]) * slope(gate, z[0])),
                      unless_clipped(previous_c * slope(gate, z[1])),
                      unless_clipped(apply(gate, z[0]) * slope(candidate, z[2])), apply(output, c) * slope(gate, z[3])};
  const Value cell_slope = apply(gate, z[3]) * slope(output, c) + slopes[3] * peeps[2];
  const Value retained = unless_clipped(apply(gate, z[1])) + slopes[0] * peeps[0] + slopes[1] * peeps[1];
  const Values carried = x.program().emit(
      LstmGradient{cells.reverse},
      {concat(slopes, 2), recurrent, of_results[1], active, of_results[2], cell_slope, retained, of_results[0]});

  const Value dz = carried[0];
  const Values parts = split_evenly(dz, 2, 4);
  return {matmul(dz, transposed(weights)),
          weight_gradient(where(unsqueeze(active, {2}), x, 0), dz),  // padding may hold anything
          weight_gradient(previous_h, dz),
          bias_gradient(dz),
          carried[1],
          carried[2],
          bias_gradient(concat({parts[0] * previous_c, parts[1] * previous_c, parts[3] * c}, 2))};
}

}  // namespace flatrun::ops::samediff
