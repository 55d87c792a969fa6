#include "graph/onnx/codes.h"
#include "ops/onnx/call.h"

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

// The input in the precision that statistics are to be computed in, or a higher one.
Value widened_input(const Call& op) {
  const DType asked = graph::dtype_from_onnx(op.int_attr("stash_type", 1));
  const bool needs_double = asked == DType::kFloat64 || op.input(0).dtype() == DType::kFloat64;
  return cast(op.input(0), needs_double ? DType::kFloat64 : DType::kFloat32);
}

Value batch_normalization(const Call& op) {
  op.ignore("momentum");
  require_supported(!op.flag("training_mode") && !op.has_output(1), "training mode is not supported");
  require_supported(op.flag("spatial", true), "spatial=0 is not supported");
  return batch_norm(op.input(0), per_channel(op, 3), per_channel(op, 4), per_channel(op, 1), per_channel(op, 2),
                    epsilon(op));
}

Values layer_normalization(const Call& op) {
  const Value x = widened_input(op);
  const Int axis = x.axis(op.int_attr("axis", -1));
  Value y = cast(standardize(x, axis, epsilon(op)), op.input(0).dtype()) * op.input(1);
  if (op.has_input(2)) y = y + op.input(2);
  require(y.shape() == x.shape(), "the scale and bias must broadcast to {}", x.shape());
  if (op.output_count() == 1) return {y};
  const Ints axes = axis_range(axis, x.rank());
  const Value centre = mean(x, axes);
  const DType stash = graph::dtype_from_onnx(op.int_attr("stash_type", 1));
  return {y, cast(centre, stash), cast(1 / sqrt(mean(square(x - centre), axes) + epsilon(op)), stash)};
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
  const Value x = op.input(0);
  const Int size = op.int_attr("size");
  const Value channels = reshape(square(x), {x.extent(0), x.extent(1), as_matrix(x, 2).extent(1)});
  const Window neighbours{{size}, {1}, {1}, {(size - 1) / 2}, {size / 2}};
  const Value energy = reshape(emit(Pool{PoolOp::kPaddedMean, neighbours}, {channels}), x.shape());
  return x / pow(op.float_attr("bias", 1) + op.float_attr("alpha", 1e-4F) * energy, op.float_attr("beta", 0.75));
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
  ops.add("RMSNormalization", rms_normalization);
}

}  // namespace flatrun::ops::onnx
