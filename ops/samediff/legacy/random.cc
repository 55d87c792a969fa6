// The numbered ops of the RANDOM family. None has a seed, so all draw from the model's own sequence.
#include <cmath>
#include <numbers>

#include "ops/primitives/searching.h"
#include "ops/samediff/call.h"
#include "ops/samediff/draws.h"
#include "ops/samediff/legacy/families.h"

namespace flatrun::ops::samediff {
namespace {

// Within [-2, 2]. Newton's method inverts the distribution function, and converges on that range in a fixed time.
Value truncated_standard_normal(const Call& op, const TensorType& type) {
  using std::numbers::sqrt2;
  constexpr int kSteps = 6;
  constexpr double kSlopeAtZero = 2 * std::numbers::inv_sqrtpi;
  const Value target = (2 * Sampler(op.program()).uniform(type) - 1) * std::erf(sqrt2);
  Value z = target / kSlopeAtZero;
  for (int step = 0; step < kSteps; ++step) z = z - (unary(UnaryOp::kErf, z) - target) * exp(square(z)) / kSlopeAtZero;
  return clip(z * sqrt2, -2, 2);
}

double probability(const Call& op, std::size_t index) {
  const double p = op.float_arg(index);
  require(p >= 0 && p <= 1, "a probability must lie in [0, 1], found {}", p);
  return p;
}

// True with the probability in float argument 0.
Value coin(const Call& op, const TensorType& type) { return Sampler(op.program()).uniform(type) < probability(op, 0); }

// The distributions, each drawing a tensor of the given shape.

Value uniform_between(const Call& op, const TensorType& type) {
  return op.float_arg(0) + Sampler(op.program()).uniform(type) * (op.float_arg(1) - op.float_arg(0));
}

Value gaussian(const Call& op, const TensorType& type) {
  return op.float_arg(0) + Sampler(op.program()).normal(type) * op.float_arg(1);
}

Value lognormal(const Call& op, const TensorType& type) { return exp(gaussian(op, type)); }

Value truncated_gaussian(const Call& op, const TensorType& type) {
  return op.float_arg(0) + truncated_standard_normal(op, type) * op.float_arg(1);
}

Value successes(const Call& op, Value probabilities) {
  const double trials = op.float_arg(0);
  require(trials >= 0 && trials < 0x1p53, "the number of trials must be from 0 to 2^53, found {}", trials);
  return emit(Binomial{static_cast<Int>(trials)}, {cast(probabilities, DType::kFloat64), Sampler(op.program()).key()});
}

Value binomial(const Call& op, const TensorType& type) {
  return successes(op, full(op.program(), {DType::kFloat64, type.shape}, probability(op, 1)));
}

// A float input has a probability for each element.
Value binomial_per_element(const Call& op, const TensorType& type) {
  return op.has_input(0) && is_float(op.input(0).dtype()) ? successes(op, op.input(0)) : binomial(op, type);
}

// The result is like a float input. An integer input is its shape, and without any that is a property of the node.
TensorType sample_type(const Call& op) {
  if (op.has_input(0) && is_float(op.input(0).dtype())) return op.input(0).type();
  const DType dtype = op.dtype_arg(0, DType::kFloat32);
  if (op.has_input(0)) return {dtype, op.input(0).read_ints()};
  const graph::Attribute* shape = op.node().attribute("shape");
  if (shape == nullptr) fail(ErrorKind::kInvalidArgument, "the shape is missing: there is no such input or property");
  return {dtype, shape->ints};
}

template <Value (*kDraw)(const Call&, const TensorType&)>
Value sample(const Call& op) {
  const TensorType type = sample_type(op);
  return cast(kDraw(op, type), type.dtype);
}

Value kept(const Call& op) { return dropout_mask(dropout_key(op), op.input(0).shape(), probability(op, 0)); }

Value dropout(const Call& op) { return where(kept(op), op.input(0), 0); }

Value dropout_inverted(const Call& op) { return where(kept(op), to_float(op.input(0)) / op.float_arg(0), 0); }

Value alpha_dropout(const Call& op) {
  return op.float_arg(1) * where(kept(op), to_float(op.input(0)), op.float_arg(3)) + op.float_arg(2);
}

Value probabilistic_merge(const Call& op) {
  const Value x = op.input(0);
  return where(coin(op, x.type()), broadcast_to(cast(op.input(1), x.dtype()), x.shape()), x);
}

// Draws with replacement, as many as the property `shape` says or else as x has. The weights need not add up to 1.
Value choice(const Call& op) {
  const Value x = op.input(0);
  const Value weights = cast(flatten(op.input(1)), DType::kFloat64);
  require(weights.size() == x.size() && x.size() > 0, "cannot choose among {} elements with {} probabilities", x.size(),
          weights.size());
  const graph::Attribute* shape = op.node().attribute("shape");
  const Value bounds = emit(Scan{ReduceOp::kSum, 0}, {weights});
  const Value points = Sampler(op.program()).uniform({DType::kFloat64, shape != nullptr ? shape->ints : x.shape()});
  return gather(flatten(x), emit(Bucketize{}, {bounds, points * take(bounds, 0, x.size() - 1)}), 0);
}

Int linspace_length(const Call& op) {
  if (op.has_input(2)) return op.input(2).read_int();
  const graph::Attribute* length = op.node().attribute("length");
  return length != nullptr && length->ints.size() == 1 ? length->ints[0] : element_count(sample_type(op).shape);
}

// Not random at all. The ends are inputs 0 and 1 or float arguments; a third argument other than 0 is the step.
Value linspace(const Call& op) {
  const auto end = [&](std::size_t which) {
    return op.has_input(1) ? cast(reshape(op.input(which), {}), DType::kFloat64)
                           : scalar(op.program(), DType::kFloat64, op.float_arg(which));
  };
  const Int length = linspace_length(op);
  require(length >= 0, "the length must not be negative, found {}", length);
  const Value start = end(0);
  const double step = op.float_arg(2, 0);
  const Value stride = step != 0 ? scalar_like(start, step) : (end(1) - start) / std::max<Int>(length - 1, 1);
  const DType dtype = op.has_input(0) ? to_float(op.input(0)).dtype() : DType::kFloat32;
  return cast(progression(start, stride, length), op.dtype_arg(0, dtype));
}

}  // namespace

void add_legacy_random(LegacyOps& ops) {
  constexpr auto kRandom = graph::OpFamily::kRandom;
  ops.add(kRandom, 0, "distribution_uniform", sample<uniform_between>);
  ops.add(kRandom, 1, "dropout", dropout);
  ops.add(kRandom, 2, "dropout_inverted", dropout_inverted);
  ops.add(kRandom, 3, "probablistic_merge", probabilistic_merge);  // SameDiff's spelling
  ops.add(kRandom, 4, {"linspace", "linspace_random"}, linspace);
  ops.add(kRandom, 5, "choice", choice);
  ops.add(kRandom, 6, "distribution_gaussian", sample<gaussian>);
  ops.add(kRandom, 7, "distribution_bernoulli", sample<coin>);
  ops.add(kRandom, 8, "distribution_binomial", sample<binomial>);
  ops.add(kRandom, 9, "distribution_binomial_ex", sample<binomial_per_element>);
  ops.add(kRandom, 10, "distribution_lognormal", sample<lognormal>);
  ops.add(kRandom, 11, "distribution_truncated", sample<truncated_gaussian>);
  ops.add(kRandom, 12, "alpha_dropout", alpha_dropout);
}

}  // namespace flatrun::ops::samediff
