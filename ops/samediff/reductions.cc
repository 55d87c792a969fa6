#include <limits>

#include "ops/samediff/call.h"
#include "ops/samediff/formulas.h"

namespace flatrun::ops::samediff {
namespace {

using Reduction = Value (*)(Value, const Ints&);

// From an optional input or else the integer arguments. Naming none means all.
Ints named_axes(const Call& op, std::size_t input = 1) {
  const Ints axes = op.ints_input_or_args(input);
  return means_all_axes(axes) ? Ints{} : axes;
}

Ints reduced_axes(const Call& op, std::size_t input = 1) {
  const Ints axes = named_axes(op, input);
  return axes.empty() ? all_axes(op.input(0)) : axes;
}

// Older files pass flags as floats.
bool flag(const Call& op, std::size_t index) {
  return op.node().bools.empty() ? op.float_arg(index, 0) != 0 : op.bool_arg(index, false);
}

bool keeps_axes(const Call& op) { return flag(op, 0); }

bool corrects_bias(const Call& op) { return flag(op, 1); }

// Input 0 to compute with, for a reduction whose result is floating-point.
Value float_input(const Call& op) { return widened(to_float(op.input(0))); }

// From a result with the reduced axes kept, computed from a widened input.
Value finish(const Call& op, Value reduced, bool keep) {
  if (is_half(op.input(0).dtype())) reduced = cast(reduced, op.input(0).dtype());
  const bool whole_vector = op.input(0).rank() == 1 && named_axes(op).empty();  // a scalar even so
  return keep && !whole_vector ? reduced : squeeze(reduced, reduced_axes(op));
}

template <Reduction kReduce>
Value same_dtype(const Call& op) {
  return finish(op, kReduce(op.input(0), reduced_axes(op)), keeps_axes(op));
}

template <Reduction kReduce>
Value floating(const Call& op) {
  return finish(op, kReduce(float_input(op), reduced_axes(op)), keeps_axes(op));
}

Value reduce_variance(const Call& op) {
  return finish(op, variance(float_input(op), reduced_axes(op), corrects_bias(op)), keeps_axes(op));
}

Value reduce_stdev(const Call& op) {
  return finish(op, sqrt(variance(float_input(op), reduced_axes(op), corrects_bias(op))), keeps_axes(op));
}

Value reduce_stdev_bp(const Call& op) {
  const Value x = widened_float(op.input(0));
  const Ints axes = reduced_axes(op, 2);
  const Value stdev = sqrt(variance(x, axes, corrects_bias(op)));
  const Value g = cast(op.input(1), x.dtype());
  require(g.size() == stdev.size(), "the gradient must have shape {}, found {}",
          (keeps_axes(op) ? stdev : squeeze(stdev, axes)).shape(), g.shape());
  const Value scale = reshape(g, stdev.shape()) / (stdev * degrees_of_freedom(x, axes, corrects_bias(op)));
  return cast((x - mean(x, axes)) * scale, op.input(0).dtype());
}

// Only this op has no bool form of the flag.
Value reduce_logsumexp(const Call& op) {
  return finish(op, log_sum_exp(float_input(op), reduced_axes(op)), op.float_arg(0, 0) != 0);
}

// Modes 0 to 4 stand for the Frobenius, Euclidean, 1-, 2- and maximum norms. Any other is an exponent.
Value norm_in_mode(Value x, const Ints& axes, double mode) {
  require(mode != 0 || axes.size() == 2, "the Frobenius norm needs two axes, found {}", axes);
  if (mode == 0 || mode == 1 || mode == 3) return norm2(x, axes);
  if (mode == 2) return norm1(x, axes);
  return mode == 4 || mode == std::numeric_limits<double>::infinity() ? norm_max(x, axes) : norm_p(x, axes, mode);
}

Value norm(const Call& op) {
  const Ints axes = reduced_axes(op);
  const Value result = squeeze(norm_in_mode(widened_float(op.input(0)), axes, op.float_arg(0)), axes);
  return cast(result, named_axes(op).empty() ? DType::kFloat32 : op.input(0).dtype());
}

template <Reduction kPosition, bool kByMagnitude = false>
Value position(const Call& op) {
  const DType dtype = op.dtype_arg(0, DType::kInt64);
  require(is_integer(dtype), "the positions must have an integer dtype, found {}", dtype);
  const Ints axes = reduced_axes(op);
  const Value positions = cast(kPosition(kByMagnitude ? abs(op.input(0)) : op.input(0), axes), dtype);
  return op.bool_arg(0, false) && !named_axes(op).empty() ? positions : squeeze(positions, axes);
}

}  // namespace

void add_reductions(Ops& ops) {
  ops.add("reduce_sum", same_dtype<sum>);
  ops.add("reduce_prod", same_dtype<product>);
  ops.add("reduce_max", same_dtype<largest>);
  ops.add("reduce_min", same_dtype<smallest>);
  ops.add("reduce_mean", floating<mean>);
  ops.add("reduce_norm1", floating<norm1>);
  ops.add("reduce_norm2", floating<norm2>);
  ops.add("reduce_sqnorm", floating<sum_of_squares>);
  ops.add("reduce_norm_max", floating<norm_max>);
  ops.add("reduce_variance", reduce_variance);
  ops.add("reduce_stdev", reduce_stdev);
  ops.add("reduce_stdev_bp", reduce_stdev_bp);
  ops.add("reduce_logsumexp", reduce_logsumexp);
  ops.add("norm", norm);

  constexpr bool kByMagnitude = true;
  ops.add("argmax", position<position_of_largest>);
  ops.add("argmin", position<position_of_smallest>);
  ops.add("argamax", position<position_of_largest, kByMagnitude>);
  ops.add("argamin", position<position_of_smallest, kByMagnitude>);
}

}  // namespace flatrun::ops::samediff
