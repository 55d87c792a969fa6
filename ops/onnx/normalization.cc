#include <algorithm>

#include "ops/expr/widening.h"
#include "ops/onnx/operands.h"

namespace flatrun::ops::onnx {
namespace {

double epsilon(const Call& op) { return op.float_attr("epsilon", 1e-5F); }

// Input `index`, shaped to broadcast along the channels of input 0. A vector is a batch with one channel.
Value per_channel(const Call& op, std::size_t index) {
  const Value x = op.input(0);
  const Value parameter = op.input(index);
  const Int channels = x.rank() == 1 ? 1 : x.extent(1);
  require(parameter.size() == channels, "input {} must have a value for each of {} channels, found {}", index, channels,
          parameter.shape());
  return x.rank() == 1 ? flatten(parameter) : along_axis(parameter, 1, x.rank());
}

DType stash_dtype(const Call& op) { return dtype_attr(op, "stash_type", DType::kFloat32); }

// The input in the precision that statistics are to be computed in, or a higher one.
Value widened_input(const Call& op) {
  return stash_dtype(op) == DType::kFloat64 ? cast(op.input(0), DType::kFloat64) : at_least_float32(op.input(0));
}

// In float32 at least.
struct Moments {
  Moments(Value x, const Ints& axes) {
    require_float(x.type());
    x = at_least_float32(x);
    centre = mean(x, axes);
    variance = mean(square(x - centre), axes);
  }

  Value centre;
  Value variance;
};

// In training, the results after the first are the new running mean and variance, then those of the batch.
Values batch_normalization(const Call& op) {
  const Value x = op.input(0);
  const bool is_spatial = op.flag("spatial", true);
  const auto parameter = [&](std::size_t index) {
    if (is_spatial) return per_channel(op, index);
    const Value given = op.input(index);
    require(join({x.extent(0)}, given.shape()) == x.shape(),
            "input {} must have the shape of one sample of {}, found {}", index, x.shape(), given.shape());
    return given;
  };
  const double momentum = op.float_attr("momentum", 0.9F);
  const bool has_statistics = std::ranges::any_of(Ints{1, 2, 3, 4}, [&](Int index) { return op.has_output(index); });
  if (const bool is_training = op.opset() >= 14 ? op.flag("training_mode") : has_statistics; !is_training) {
    require(!has_statistics, "only training mode has more than one output");
    return {batch_norm(x, parameter(3), parameter(4), parameter(1), parameter(2), epsilon(op))};
  }

  const Ints axes = is_spatial ? other_axes({1}, x.rank()) : Ints{0};
  const auto [centre, variance] = Moments(x, axes);
  const auto like_input = [&](std::size_t index, Value statistic) {
    return cast(reshape(statistic, op.input(index).shape()), op.input(index).dtype());
  };
  const auto running = [&](std::size_t index, Value current) {
    return like_input(index, momentum * cast(parameter(index), current.dtype()) + (1 - momentum) * current);
  };
  return {batch_norm(x, centre, variance, parameter(1), parameter(2), epsilon(op)), running(3, centre),
          running(4, variance), like_input(3, centre), like_input(4, variance)};
}

Value mean_variance_normalization(const Call& op) {
  const Value x = op.input(0);
  // The two flags are those of the experimental op before opset 9.
  const Ints axes = op.flag("across_channels") ? Ints() : op.ints_attr("axes", Ints{0, 2, 3});
  const auto [centre, variance] = Moments(x, axes.empty() ? all_axes(x) : axes);
  const Value centred = cast(x, centre.dtype()) - centre;
  const Value deviation = sqrt(variance) + op.float_attr("epsilon", 1e-9F);
  return cast(op.flag("normalize_variance", true) ? centred / deviation : centred, x.dtype());
}

Values layer_normalization(const Call& op) {
  const Value x = widened_input(op);
  const Int axis = x.axis(op.int_attr("axis", -1));
  Value y = cast(standardize(x, axis, epsilon(op)), op.input(0).dtype()) * op.input(1);
  if (op.has_input(2)) y = y + op.input(2);
  require(y.shape() == x.shape(), "the scale and bias must broadcast to {}", x.shape());
  if (op.output_count() == 1) return {y};
  const auto [centre, variance] = Moments(x, axis_range(axis, x.rank()));
  return {y, cast(centre, stash_dtype(op)), cast(1 / sqrt(variance + epsilon(op)), stash_dtype(op))};
}

Value rms_normalization(const Call& op) {
  const Value x = widened_input(op);
  const Ints axes = axis_range(x.axis(op.int_attr("axis", -1)), x.rank());
  require(broadcasts_to(op.input(1).shape(), x.shape()), "the scale must broadcast to {}", x.shape());
  return cast(x / sqrt(mean(square(x), axes) + epsilon(op)), op.input(1).dtype()) * op.input(1);
}

Value group_normalization(const Call& op) {
  const Value x = widened_input(op);
  const Int groups = op.int_attr("num_groups");
  require(groups > 0 && x.extent(1) % groups == 0, "{} channels cannot form {} groups", x.extent(1), groups);
  const Value grouped = reshape(x, {x.extent(0), groups, as_matrix(x, 1).extent(1) / groups});
  const Value y = cast(standardize(grouped, 2, epsilon(op)), op.input(0).dtype());
  if (op.opset() >= 21) return reshape(y, x.shape()) * per_channel(op, 1) + per_channel(op, 2);
  return reshape(y * along_axis(op.input(1), 1, 3) + along_axis(op.input(2), 1, 3), x.shape());
}

Value lp_normalization(const Call& op) {
  const Value x = op.input(0);
  const Int p = op.int_attr("p", 2);
  require(p == 1 || p == 2, "p must be 1 or 2, found {}", p);
  const Value length = (p == 1 ? norm1 : norm2)(x, {op.int_attr("axis", -1)});
  return where(equal(length, 0), 0, x / length);
}

Value local_response_normalization(const Call& op) {
  require_float(op.input(0).type());
  const Value x = at_least_float32(op.input(0));
  const Int size = op.int_attr("size");
  const Value channels = reshape(square(x), {x.extent(0), x.extent(1), as_matrix(x, 2).extent(1)});
  const Window neighbours{{size}, {1}, {1}, {(size - 1) / 2}, {size / 2}};
  const Value energy = reshape(emit(Pool{PoolOp::kPaddedMean, neighbours}, {channels}), x.shape());
  const Value base = op.float_attr("bias", 1) + op.float_attr("alpha", 1e-4F) * energy;
  return cast(x / pow(base, op.float_attr("beta", 0.75)), op.input(0).dtype());
}

}  // namespace

void add_normalization(Ops& ops) {
  ops.add("BatchNormalization", batch_normalization);
  ops.add("GroupNormalization", group_normalization);
  ops.add("InstanceNormalization", [](const Call& op) {
    return standardize(op.input(0), 2, epsilon(op)) * per_channel(op, 1) + per_channel(op, 2);
  });
  ops.add("LayerNormalization", layer_normalization);
  ops.add("LpNormalization", lp_normalization);
  ops.add("LRN", local_response_normalization);
  ops.add("MeanVarianceNormalization", mean_variance_normalization);
  ops.add("RMSNormalization", rms_normalization);
}

}  // namespace flatrun::ops::onnx
