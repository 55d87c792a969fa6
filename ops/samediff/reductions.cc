#include <limits>

#include "ops/samediff/call.h"
#include "ops/samediff/formulas.h"
#include "ops/samediff/groups.h"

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

// Input `index` as the gradient of a reduction of x, with the reduced axes kept. One number serves every group.
Value gradient_input(const Call& op, std::size_t index, Value x, const Ints& axes) {
  const Value g = cast(op.input(index), x.dtype());
  const Ints kept = other_axes(axes, x.rank());
  Shape shape = x.shape();
  for (const Int axis : axes) shape[axis] = 1;
  require(g.size() == 1 || g.size() == element_count(shape), "the gradient must have shape {}, found {}",
          keeps_axes(op) ? shape : pick(shape, kept), g.shape());
  return reshape(g, g.size() == 1 ? Shape{} : shape);
}

// Inputs: x, the gradient, and perhaps the axes. `kGradient` may leave the reduced axes for broadcasting to fill.
template <Value (*kGradient)(const Call&, Value x, Value g, const Ints& axes)>
Value backward(const Call& op) {
  const Value x = widened_float(op.input(0));
  const Ints axes = normalize_axes(reduced_axes(op, 2), x.rank());
  const Value g = gradient_input(op, 1, x, axes);
  if (x.size() == 0) return op.input(0);
  return cast(broadcast_to(kGradient(op, x, g, axes), x.shape()), op.input(0).dtype());
}

Value sum_gradient(const Call& /*op*/, Value /*x*/, Value g, const Ints& /*axes*/) { return g; }

Value mean_gradient(const Call& /*op*/, Value x, Value g, const Ints& axes) { return g / reduced_count(x, axes); }

// The product of the other elements. Dividing that of all would fail where it is 0, or has overflowed.
Value product_gradient(const Call& /*op*/, Value x, Value g, const Ints& axes) {
  const Groups groups(x, axes);
  const auto others = [rows = groups.rows_of(x)](bool after) {
    return emit(Scan{.op = ReduceOp::kProduct, .axis = 1, .exclusive = true, .reverse = after}, {rows});
  };
  return g * groups.restored(others(false) * others(true));
}

// All of it goes to the first extreme of each group.
template <Reduction kPosition>
Value extreme_gradient(const Call& op, Value x, Value g, const Ints& axes) {
  Shape group = x.shape();
  for (const Int axis : other_axes(axes, x.rank())) group[axis] = 1;
  return where(equal(reshape(iota(op.program(), element_count(group)), group), kPosition(x, axes)), g, 0);
}

Value norm1_gradient(const Call& /*op*/, Value x, Value g, const Ints& /*axes*/) { return g * sign(x); }

Value norm2_gradient(const Call& /*op*/, Value x, Value g, const Ints& axes) {
  return divide_or_zero(g, norm2(x, axes)) * x;
}

Value squares_gradient(const Call& /*op*/, Value x, Value g, const Ints& /*axes*/) { return 2 * g * x; }

Value norm_max_gradient(const Call& op, Value x, Value g, const Ints& axes) {
  return extreme_gradient<position_of_largest>(op, abs(x), g * sign(x), axes);
}

Value variance_gradient(const Call& op, Value x, Value g, const Ints& axes) {
  return 2 * g / degrees_of_freedom(x, axes, corrects_bias(op)) * (x - mean(x, axes));
}

Value stdev_gradient(const Call& op, Value x, Value g, const Ints& axes) {
  // The mean of equal numbers can round to another number, but that of zeros cannot.
  const Value shifted = x - smallest(x, axes);
  return variance_gradient(op, shifted, divide_or_zero(g, 2 * sqrt(variance(shifted, axes, corrects_bias(op)))), axes);
}

// Of the sum of x y. Inputs: x, y, the gradient, and perhaps the axes.
Values reduce_dot_bp(const Call& op) {
  const Value x = widened_float(op.input(0));
  const Value y = cast(op.input(1), x.dtype());
  require(y.shape() == x.shape(), "the shapes {} and {} must be equal", x.shape(), y.shape());
  const Value g = gradient_input(op, 2, x, normalize_axes(reduced_axes(op, 3), x.rank()));
  return {cast(g * y, op.input(0).dtype()), cast(g * x, op.input(1).dtype())};
}

void add_gradients(Ops& ops) {
  ops.add("reduce_sum_bp", backward<sum_gradient>);
  ops.add("reduce_prod_bp", backward<product_gradient>);
  ops.add("reduce_max_bp", backward<extreme_gradient<position_of_largest>>);
  ops.add("reduce_min_bp", backward<extreme_gradient<position_of_smallest>>);
  ops.add("reduce_mean_bp", backward<mean_gradient>);
  ops.add("reduce_norm1_bp", backward<norm1_gradient>);
  ops.add("reduce_norm2_bp", backward<norm2_gradient>);
  ops.add("reduce_sqnorm_bp", backward<squares_gradient>);
  ops.add("reduce_norm_max_bp", backward<norm_max_gradient>);
  ops.add("reduce_variance_bp", backward<variance_gradient>);
  ops.add("reduce_stdev_bp", backward<stdev_gradient>);
  ops.add("reduce_dot_bp", reduce_dot_bp);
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
  ops.add("reduce_logsumexp", reduce_logsumexp);
  ops.add("norm", norm);
  add_gradients(ops);

  constexpr bool kByMagnitude = true;
  ops.add("argmax", position<position_of_largest>);
  ops.add("argmin", position<position_of_smallest>);
  ops.add("argamax", position<position_of_largest, kByMagnitude>);
  ops.add("argamin", position<position_of_smallest, kByMagnitude>);
}

}  // namespace flatrun::ops::samediff
