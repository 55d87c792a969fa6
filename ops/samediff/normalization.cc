// Batch and layer normalisation, and clipping.
#include <algorithm>

#include "ops/samediff/broadcasting.h"
#include "ops/samediff/call.h"
#include "ops/samediff/formulas.h"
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
  const Value scale = 1 / sqrt(widened(in.variance) + static_cast<float>(in.epsilon));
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

// Inputs: x, then a gain and perhaps a bias for each channel. The integer arguments are the axes to normalise over.
struct LayerNormInputs {
  explicit LayerNormInputs(const Call& op) : x(widened_float(op.input(0))), axes(op.int_args()) {
    require(!axes.empty(), "there must be an axis to normalise over");
    const Value shifted =
        x - smallest(x, axes);  // the mean of equal numbers may round to another, but not that of zeros
    const Value centered = shifted - mean(shifted, axes);
    deviation = sqrt(mean(square(centered), axes));
    standardized = over_deviation(centered);
  }

  // There is no epsilon, so a constant slice gives 0.
  Value over_deviation(Value value) const { return where(deviation > 0, value / deviation, 0); }

  Value x;
  Ints axes;
  Value deviation;
  Value standardized;
};

Value per_channel(const Call& op, std::size_t index, std::string_view what) {
  const Value x = op.input(0);
  const Int axis = op.bool_arg(0, true) && x.rank() > 1 ? 1 : -1;
  return along_axis(widened(shaped_input(op, index, {x.extent(axis)}, what)), axis, x.rank());
}

Value layer_norm(const Call& op) {
  const Value y = LayerNormInputs(op).standardized * per_channel(op, 1, "the gain");
  return cast(op.has_input(2) ? y + per_channel(op, 2, "the bias") : y, op.input(0).dtype());
}

Values layer_norm_bp(const Call& op) {
  const LayerNormInputs in(op);
  const bool has_bias = op.has_input(3);
  const Value g = widened(shaped_input(op, has_bias ? 3 : 2, in.x.shape(), "the gradient"));
  const Value gain = per_channel(op, 1, "the gain");
  const Value h = g * gain;
  const Value z = in.standardized;
  Values gradients{in.over_deviation(h - mean(h, in.axes) - z * mean(h * z, in.axes)), unbroadcast(g * z, gain)};
  if (has_bias) gradients.push_back(unbroadcast(g, per_channel(op, 2, "the bias")));
  for (std::size_t index = 0; Value& gradient : gradients) {
    const Value input = op.input(index++);
    gradient = cast(reshape(gradient, input.shape()), input.dtype());
  }
  return gradients;
}

Value clip_by_value(const Call& op) {
  const double low = op.float_arg(0);
  const double high = op.float_arg(1);
  require(low <= high, "the lower bound {} must not exceed the upper bound {}", low, high);
  return clip(op.input(0), low, high);
}

// What brings a norm down to the limit in float argument 0.
Value shrinkage(const Call& op, Value norm) { return where(norm > op.float_arg(0), op.float_arg(0) / norm, 1); }

enum class Norm : std::uint8_t { kWhole, kPerElement };

// The integer arguments are the axes that each norm spans.
struct NormClip {
  NormClip(const Call& op, Norm kind) : x(widened(op.input(0))), axes(op.int_args()) {
    require_float(x.type());
    if (axes.empty()) axes = all_axes(x);
    squares = sum_of_squares(x, axes);
    factor = shrinkage(op, kind == Norm::kWhole ? sqrt(squares) : sqrt(squares) / reduced_count(x, axes));
  }

  Value x;
  Ints axes;
  Value squares;
  Value factor;
};

template <Norm kKind>
Value clip_by_norm(const Call& op) {
  const NormClip in(op, kKind);
  return cast(in.x * in.factor, op.input(0).dtype());
}

Value clip_by_norm_bp(const Call& op) {
  const auto [x, axes, squares, factor] = NormClip(op, Norm::kWhole);
  const Value g = widened(shaped_input(op, 1, x.shape(), "the gradient"));
  return cast(where(factor < 1, factor * (g - x * (sum(x * g, axes) / squares)), g), op.input(1).dtype());
}

// Results: each input, scaled by one factor, then the norm of them all.
Values clip_by_global_norm(const Call& op) {
  Value squares = scalar_like(widened(op.input(0)), 0);
  for (const Value x : op.inputs()) {
    require_float(x.type());
    squares = squares + total(square(widened(x)));
  }
  const Value norm = sqrt(squares);
  const Value factor = shrinkage(op, norm);
  Values results;
  for (const Value x : op.inputs()) results.push_back(cast(widened(x) * factor, x.dtype()));
  results.push_back(cast(norm, op.input(0).dtype()));
  return results;
}

}  // namespace

void add_normalization(Ops& ops) {
  ops.add("batchnorm", batchnorm);
  ops.add("batchnorm_bp", batchnorm_bp);
  ops.add("fused_batch_norm", fused_batch_norm);
  ops.add("layer_norm", layer_norm);
  ops.add("layer_norm_bp", layer_norm_bp);
  ops.add({"clipbyvalue", "ClipByValue"}, clip_by_value);
  ops.add("clipbynorm", clip_by_norm<Norm::kWhole>);
  ops.add("clipbynorm_bp", clip_by_norm_bp);
  ops.add("clipbyavgnorm", clip_by_norm<Norm::kPerElement>);
  ops.add("clip_by_global_norm", clip_by_global_norm);
}

}  // namespace flatrun::ops::samediff
