// Batch and layer normalisation.
#include <algorithm>

#include "ops/samediff/broadcasting.h"
#include "ops/samediff/call.h"
#include "ops/samediff/formulas.h"
#include "ops/samediff/gradients.h"
#include "ops/samediff/operands.h"

namespace flatrun::ops::samediff {
namespace {

// Inputs: x, mean, variance, then gamma and beta if integer arguments 0 and 1 say so. The other integer arguments are
// the axes along which those parameters vary.
struct BatchNormInputs {
  explicit BatchNormInputs(const Call& op) : x(op.input(0)), epsilon(op.float_arg(0)) {
    require_float(x.type());
    const Ints axes = normalize_axes(op.int_args(2).empty() ? Ints{-1} : op.int_args(2), x.rank());
    batch_axes = other_axes(axes, x.rank());
    Shape shape = x.shape();
    for (const Int axis : batch_axes) shape[axis] = 1;
    const auto next = [&](std::string_view what) {
      const bool is_vector = axes.size() == 1 && op.input(count).shape() != shape;
      return reshape(shaped_input(op, count++, is_vector ? pick(shape, axes) : shape, what), shape);
    };
    mean = next("the mean");
    variance = next("the variance");
    gamma = op.int_arg(0) != 0 ? next("gamma") : scalar_like(x, 1);
    beta = op.int_arg(1) != 0 ? next("beta") : scalar_like(x, 0);
  }

  Value x, mean, variance, gamma, beta;
  double epsilon;
  Ints batch_axes;
  std::size_t count = 1;  // of the inputs read
};

Value batchnorm(const Call& op) {
  const BatchNormInputs in(op);
  return batch_norm(in.x, in.mean, in.variance, in.gamma, in.beta, in.epsilon);
}

// The gradient in training, where the mean and the variance are those of x. So they get no gradients of their own.
Values batchnorm_bp(const Call& op) {
  const BatchNormInputs in(op);
  const Ints& axes = in.batch_axes;
  const Value g = widened(shaped_input(op, in.count, in.x.shape(), "the gradient"));
  const Value centered = widened(in.x) - widened(in.mean);
  const Value scale = 1 / sqrt(widened(in.variance) + in.epsilon);
  const Value via_variance = square(scale) * mean(g * centered, axes) * (centered - mean(centered, axes));
  Values gradients{widened(in.gamma) * scale * (g - mean(g, axes) - via_variance), full_like(in.mean, 0),
                   full_like(in.variance, 0)};
  if (op.int_arg(0) != 0) gradients.push_back(scale * sum(g * centered, axes));
  if (op.int_arg(1) != 0) gradients.push_back(sum(g, axes));
  for (std::size_t input = 0; Value& gradient : gradients) {
    gradient = cast(reshape(gradient, op.input(input++).shape()), in.x.dtype());
  }
  return gradients;
}

// Inputs: x, scale, offset and, unless training, mean and variance. Results: y and, if training, the batch's mean and
// unbiased variance, or else zeros.
Values fused_batch_norm(const Call& op) {
  constexpr double kLeastEpsilon = 1.001e-5;
  const Value x = float_input(op, 0, 4, "the input");
  const Int axis = op.int_arg(0) == 0 ? 3 : 1;
  const Ints batch_axes = other_axes({axis}, 4);
  const auto parameter = [&](std::size_t index, std::string_view what) {
    const Value given = op.input(index);
    require(given.size() == x.extent(axis), "{} must have {} values, found {}", what, x.extent(axis), given.shape());
    return along_axis(given, axis, 4);
  };
  const Value scale = parameter(1, "the scale");
  const auto normalized = [&](Value center, Value variance) {
    const double epsilon = std::max(op.float_arg(0, 0.001), kLeastEpsilon);
    return batch_norm(x, center, variance, scale, parameter(2, "the offset"), epsilon);
  };
  if (op.int_arg(1) == 0) {
    const Value zeros = full_like(flatten(scale), 0);
    return {normalized(parameter(3, "the mean"), parameter(4, "the variance")), zeros, zeros};
  }
  const Value center = mean(widened(x), batch_axes);
  const Value variance = mean(square(widened(x) - center), batch_axes);
  const auto count = static_cast<double>(reduced_count(x, batch_axes));
  const Value unbiased = variance * (count / std::max(count - 1, 1.0));
  return {normalized(center, variance), cast(flatten(center), scale.dtype()), cast(flatten(unbiased), scale.dtype())};
}

// To mean 0 and variance 1 over the axes.
struct Standardized {
  Standardized(Value input, Ints over) : axes(std::move(over)) {
    require(!axes.empty(), "the axes are missing: there must be an axis to normalise over");
    const Value x = widened_float(input);
    // The mean of equal numbers can round to another number, but that of zeros cannot.
    const Value shifted = x - smallest(x, axes);
    const Value centered = shifted - mean(shifted, axes);
    deviation = sqrt(mean(square(centered), axes));
    y = over_deviation(centered);
  }

  // Of the input, from that of y.
  Value gradient(Value g) const { return over_deviation(g - mean(g, axes) - y * mean(g * y, axes)); }

  // There is no epsilon, so a constant slice gives 0.
  Value over_deviation(Value value) const { return where(deviation > 0, value / deviation, 0); }

  Ints axes;
  Value deviation;
  Value y;
};

Value without_nan(const Call& op, Value result) { return like(op.input(0), where(is_nan(result), 0, result)); }

Value standardize_op(const Call& op) { return without_nan(op, Standardized(op.input(0), op.ints_input_or_args(1)).y); }

// Inputs: x, the axes if they are an input, the gradient.
Value standardize_bp(const Call& op) {
  const Standardized x(op.input(0), op.has_input(2) ? op.input(1).read_ints() : op.int_args());
  return without_nan(op, x.gradient(widened(shaped_input(op, op.has_input(2) ? 2 : 1, x.y.shape(), "the gradient"))));
}

Value per_channel(const Call& op, std::size_t index, std::string_view what) {
  const Value x = op.input(0);
  const Int axis = op.bool_arg(0, true) && x.rank() > 1 ? 1 : -1;
  return along_axis(widened(shaped_input(op, index, {x.extent(axis)}, what)), axis, x.rank());
}

// Inputs: x, then a gain and perhaps a bias for each channel. The integer arguments are the axes to normalise over.
Value layer_norm(const Call& op) {
  const Value y = Standardized(op.input(0), op.int_args()).y * per_channel(op, 1, "the gain");
  return cast(op.has_input(2) ? y + per_channel(op, 2, "the bias") : y, op.input(0).dtype());
}

Values layer_norm_bp(const Call& op) {
  const Standardized x(op.input(0), op.int_args());
  const bool has_bias = op.has_input(3);
  const Value g = widened(shaped_input(op, has_bias ? 3 : 2, x.y.shape(), "the gradient"));
  const Value gain = per_channel(op, 1, "the gain");
  Values gradients{x.gradient(g * gain), unbroadcast(g * x.y, gain)};
  if (has_bias) gradients.push_back(unbroadcast(g, per_channel(op, 2, "the bias")));
  return like_inputs(op, gradients);
}

}  // namespace

void add_normalization(Ops& ops) {
  ops.add("batchnorm", batchnorm);
  ops.add("batchnorm_bp", batchnorm_bp);
  ops.add("fused_batch_norm", fused_batch_norm);
  ops.add("layer_norm", layer_norm);
  ops.add("layer_norm_bp", layer_norm_bp);
  ops.add("standardize", standardize_op);
  ops.add("standardize_bp", standardize_bp);
}

}  // namespace flatrun::ops::samediff
