// Optimisers. The inputs: the gradient, the states, then the hyperparameters unless those are the float arguments.
// The results: the update, which the caller subtracts from the parameters, then the new states.
#include <array>

#include "ops/samediff/call.h"
#include "ops/samediff/formulas.h"
#include "ops/samediff/operands.h"

namespace flatrun::ops::samediff {
namespace {

// The gradient, states and hyperparameters, in one dtype.
template <std::size_t kStates, std::size_t kHyperparameters>
auto operands(const Call& op) {
  constexpr std::size_t kFirst = 1 + kStates;
  const bool are_inputs = op.input_count() > kFirst;
  const std::size_t given = are_inputs ? op.input_count() - kFirst : op.node().floats.size();
  require(given == kHyperparameters, "expected {} hyperparameters, found {}", kHyperparameters, given);
  std::array<Value, kFirst + kHyperparameters> all{widened_float(op.input(0))};
  const Value g = all[0];
  for (std::size_t i = 1; i < kFirst; ++i) all[i] = widened(shaped_input(op, i, g.shape(), "a state"));
  for (std::size_t i = kFirst; i < all.size(); ++i) {
    const Value number = are_inputs ? op.input(i) : scalar_like(g, op.float_arg(i - kFirst));
    all[i] = cast(one_number(number, "a hyperparameter"), g.dtype());
  }
  return all;
}

template <Values (*kUpdate)(const Call&)>
Values updater(const Call& op) {
  Values results = kUpdate(op);
  for (Value& result : results) result = cast(result, op.input(0).dtype());
  return results;
}

Value moving_average(Value decay, Value before, Value now) { return decay * before + (1 - decay) * now; }

// How much of a moving average that started at 0 is data. Integer argument 0 counts the updates before this one.
Value filled(const Call& op, Value decay) { return 1 - pow(decay, static_cast<double>(op.int_arg(0, 0)) + 1); }

Value usable_or(Value rate, Value epsilon) { return where(is_finite(rate) & not_equal(rate, 0), rate, epsilon); }

Value adam_rate(const Call& op, Value rate, Value beta1, Value beta2, Value epsilon) {
  return usable_or(rate * sqrt(filled(op, beta2)) / filled(op, beta1), epsilon);
}

Values sgd(const Call& op) {
  const auto [g, rate] = operands<0, 1>(op);
  return {rate * g};
}

Values nesterov(const Call& op) {
  const auto [g, v, rate, momentum] = operands<1, 2>(op);
  const Value velocity = momentum * v - rate * g;
  return {momentum * v - (1 + momentum) * velocity, velocity};
}

Values ada_grad(const Call& op) {
  const auto [g, h, rate, epsilon] = operands<1, 2>(op);
  const Value squares = h + square(g);
  return {rate * g / (sqrt(squares) + epsilon), squares};
}

Values rms_prop(const Call& op) {
  const auto [g, s, rate, decay, epsilon] = operands<1, 3>(op);
  const Value squares = moving_average(decay, s, square(g));
  return {rate * g / (sqrt(squares) + epsilon), squares};
}

Values ada_delta(const Call& op) {
  const auto [g, s, d, decay, epsilon] = operands<2, 2>(op);
  const Value squares = moving_average(decay, s, square(g));
  const Value update = g * sqrt(d + epsilon) / sqrt(squares + epsilon);
  return {update, squares, moving_average(decay, d, square(update))};
}

Values adam(const Call& op) {
  const auto [g, v, m, rate, beta1, beta2, epsilon] = operands<2, 4>(op);
  const Value squares = moving_average(beta2, v, square(g));
  const Value trend = moving_average(beta1, m, g);
  return {adam_rate(op, rate, beta1, beta2, epsilon) * trend / (sqrt(squares) + epsilon), squares, trend};
}

Values ams_grad(const Call& op) {
  const auto [g, v, m, h, rate, beta1, beta2, epsilon] = operands<3, 4>(op);
  const Value squares = moving_average(beta2, v, square(g));
  const Value trend = moving_average(beta1, m, g);
  const Value peak = maximum(h, squares);
  return {adam_rate(op, rate, beta1, beta2, epsilon) * trend / (sqrt(peak) + epsilon), squares, trend, peak};
}

Values ada_max(const Call& op) {
  constexpr double kLeastPeak = 1e-32;
  const auto [g, v, m, rate, beta1, beta2, epsilon] = operands<2, 4>(op);
  const Value peak = maximum(beta2 * v, abs(g)) + kLeastPeak;
  const Value trend = moving_average(beta1, m, g);
  return {usable_or(rate / filled(op, beta1), epsilon) * trend / peak, peak, trend};
}

Values nadam(const Call& op) {
  const auto [g, v, m, rate, beta1, beta2, epsilon] = operands<2, 4>(op);
  const Value squares = moving_average(beta2, v, square(g));
  const Value trend = moving_average(beta1, m, g);
  return {rate / filled(op, beta1) * moving_average(beta1, trend, g) / (sqrt(squares) + epsilon), squares, trend};
}

// Inputs: the parameters, their gradient, and the rate unless that is float argument 0. Gives the new parameters.
Value apply_sgd(const Call& op) {
  const Value x = widened_float(op.input(0));
  const Value g = widened(shaped_input(op, 1, x.shape(), "the gradient"));
  const Value rate = op.has_input(2) ? take(flatten(op.input(2)), 0, 0) : scalar_like(x, op.float_arg(0));
  return cast(x - cast(rate, x.dtype()) * g, op.input(0).dtype());
}

}  // namespace

void add_updaters(Ops& ops) {
  ops.add("sgd_updater", updater<sgd>);
  ops.add("nesterovs_updater", updater<nesterov>);
  ops.add("ada_grad_updater", updater<ada_grad>);
  ops.add("rms_prop_updater", updater<rms_prop>);
  ops.add("ada_delta_updater", updater<ada_delta>);
  ops.add("adam_updater", updater<adam>);
  ops.add("ams_grad_updater", updater<ams_grad>);
  ops.add("ada_max_updater", updater<ada_max>);
  ops.add("nadam_updater", updater<nadam>);
  ops.add({"apply_sgd", "ApplyGradientDescent"}, apply_sgd);
}

}  // namespace flatrun::ops::samediff
