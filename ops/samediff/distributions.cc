// The named ops that draw from a distribution.
#include "ops/primitives/distributions.h"

#include "graph/formats/flatgraph/codes.h"
#include "ops/samediff/broadcasting.h"
#include "ops/samediff/call.h"
#include "ops/samediff/draws.h"
#include "ops/samediff/formulas.h"

namespace flatrun::ops::samediff {
namespace {

TensorType float32_samples(const Call& op) { return {DType::kFloat32, op.input(0).read_ints()}; }

Value fractions(const Call& op) { return Sampler(op.program()).uniform(float32_samples(op)); }

// Only uint64 holds the distance between any two integers.
Value uniform_integers(Value low, Value high, const Shape& shape) {
  const Value start = cast(low, DType::kUInt64);
  const Value span = cast(cast(maximum(high, low), DType::kUInt64) - start, DType::kFloat64);
  return start + cast(Sampler(low.program()).uniform({DType::kFloat64, shape}) * span, DType::kUInt64);
}

// The bounds are inputs 1 and 2 or, without both, two float arguments.
Value random_uniform(const Call& op) {
  const DType dtype = op.int_args().empty() ? DType::kFloat32 : graph::dtype_from_samediff(op.int_arg(0));
  require(is_float(dtype) || is_integer(dtype), "cannot draw numbers as {}", dtype);
  const Shape shape = op.input(0).read_ints();
  const bool in_args = !op.has_input(1) && !op.has_input(2) && op.node().floats.size() >= 2;
  const auto bound = [&](std::size_t which, double fallback) {
    if (op.has_input(1 + which)) return cast(reshape(op.input(1 + which), {}), dtype);
    return scalar(op.program(), dtype, in_args ? op.float_arg(which) : fallback);
  };
  const Value low = widened(bound(0, 0));
  const Value high = widened(bound(1, largest_finite(dtype)));
  if (is_integer(dtype)) return cast(uniform_integers(low, high, shape), dtype);
  return cast(low + Sampler(op.program()).uniform({dtype, shape}) * (high - low), dtype);
}

Value random_normal(const Call& op) {
  return op.float_arg(0) + Sampler(op.program()).normal(float32_samples(op)) * op.float_arg(1);
}

Value random_bernoulli(const Call& op) {
  const double p = op.float_arg(0);
  require(p >= 0 && p <= 1, "a probability must lie in [0, 1], found {}", p);
  return cast(fractions(op) < p, DType::kFloat32);
}

Value random_exponential(const Call& op) {
  const double rate = op.float_arg(0);
  require(rate > 0, "the rate must be positive, found {}", rate);
  return -log1p(-fractions(op)) / rate;
}

// The parameters, repeated for each place of the shape in input 0.
Value for_each_sample(const Call& op, Value parameters) {
  return broadcast_to(cast(parameters, DType::kFloat64), join(op.input(0).read_ints(), parameters.shape()));
}

// Inputs: a shape, the shape parameters, and perhaps the rates.
Value random_gamma(const Call& op) {
  const Value given = op.has_input(2) ? cast(op.input(2), DType::kFloat64) : scalar(op.program(), DType::kFloat64, 1);
  const Value alpha = emptied_beside(given, op.input(1));
  const Value rate = emptied_beside(alpha, given);
  const Value alphas = for_each_sample(op, broadcast_to(alpha, broadcast_shapes(alpha.shape(), rate.shape())));
  return cast(emit(Gamma{}, {alphas, seeded_sampler(op).key()}) / rate, op.dtype_arg(0, to_float(alpha).dtype()));
}

Value random_poisson(const Call& op) {
  const Value counts = emit(Poisson{}, {for_each_sample(op, op.input(1)), seeded_sampler(op).key()});
  return cast(counts, op.dtype_arg(0, op.input(1).dtype()));
}

// Integer argument 0 is the batch axis, of both the logits and the result.
Value random_multinomial(const Call& op) {
  const Int batch_axis = op.int_arg(0, 1);
  const Value classes =
      Sampler(op.program()).categorical(move_axis(op.input(0), batch_axis, 0), op.input(1).read_int());
  const DType dtype = op.int_args().size() < 2 ? DType::kInt64 : graph::dtype_from_samediff(op.int_arg(1));
  return cast(move_axis(classes, 0, batch_axis), dtype);
}

Value random_crop(const Call& op) {
  Value x = op.input(0);
  const Shape shape = op.input(1).read_ints();
  require(std::ssize(shape) == x.rank(), "cannot crop {} to {}", x.shape(), shape);
  const Value places = seeded_sampler(op).uniform({DType::kFloat64, {x.rank()}});
  for (Int axis = 0; axis < x.rank(); ++axis) {
    require(shape[axis] >= 0 && shape[axis] <= x.extent(axis), "cannot crop {} to {}", op.input(0).shape(), shape);
    const Int slack = x.extent(axis) - shape[axis];
    if (slack == 0) continue;
    const Value start = cast(take(places, 0, axis) * (slack + 1), DType::kInt64);
    x = gather(x, start + iota(op.program(), shape[axis]), axis);
  }
  return x;
}

}  // namespace

void add_distributions(Ops& ops) {
  ops.add("randomuniform", random_uniform);
  ops.add({"random_normal", "randomnormal"}, random_normal);
  ops.add("random_bernoulli", random_bernoulli);
  ops.add("random_exponential", random_exponential);
  ops.add("random_gamma", random_gamma);
  ops.add("random_poisson", random_poisson);
  ops.add("random_multinomial", random_multinomial);
  ops.add("random_crop", random_crop);
}

}  // namespace flatrun::ops::samediff
