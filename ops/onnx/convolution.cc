#include <algorithm>

#include "ops/onnx/call.h"
#include "ops/onnx/window.h"

namespace flatrun::ops::onnx {
namespace {

Window read_window(const Call& op, const Shape& extents, const Ints& size) {
  Window window = read_padded_window(op, extents, size);
  const std::string padding = op.string_attr("auto_pad", "NOTSET");
  if (padding == "SAME_UPPER" || padding == "SAME_LOWER") {
    window.pad_same(extents, padding == "SAME_LOWER");
  } else if (padding == "VALID") {
    window.before = window.after = Ints(extents.size(), 0);
  } else {
    require(padding == "NOTSET" || padding.empty(), "auto_pad cannot be '{}'", padding);
  }
  window.check(extents);
  return window;
}

Value convolution(const Call& op) {
  const Value image = to_channels_last(op.input(0));
  const Value weights = op.input(1);
  require(weights.rank() == image.rank(), "weights of shape {} do not suit an input of {}", weights.shape(),
          op.input(0).shape());
  const Ints size = op.ints_attr("kernel_shape", Ints(weights.shape().begin() + 2, weights.shape().end()));
  const Window window = read_window(op, spatial_extents(image.shape()), size);
  return to_channels_first(conv(image, weights, op.optional_input(2), window, op.int_attr("group", 1)));
}

// Rounding up adds a last window that hangs over the padding, unless it would start past the image.
Ints ceiling_overhang(const Window& window, const Shape& extents) {
  Ints overhang;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const Int room = extents[axis] + window.before[axis] + window.after[axis] - window.span(axis);
    const Int last_start = ceil_divide(room, window.strides[axis]) * window.strides[axis];
    overhang.push_back(last_start < extents[axis] + window.before[axis] ? last_start - room : 0);
  }
  return overhang;
}

Value pool(const Call& op, PoolOp kind, Value x) {
  const Value image = to_channels_last(x);
  const Shape extents = spatial_extents(image.shape());
  Pool primitive{kind, read_window(op, extents, op.ints_attr("kernel_shape"))};
  if (op.flag("ceil_mode") && op.string_attr("auto_pad", "NOTSET") != "VALID") {
    primitive.overhang = ceiling_overhang(primitive.window, extents);
    std::ranges::transform(primitive.window.after, primitive.overhang, primitive.window.after.begin(), std::plus());
  }
  return to_channels_first(emit(primitive, {image}));
}

Value max_pool(const Call& op) {
  require_supported(!op.has_output(1), "the output Indices is not supported");
  op.ignore("storage_order");
  const Value x = op.input(0);
  return cast(pool(op, PoolOp::kMax, to_float(x)), x.dtype());
}

Value lp_pool(const Call& op) {
  const auto p = static_cast<double>(op.int_attr("p", 2));
  require(p > 0, "p must be above 0, found {}", p);
  return pow(pool(op, PoolOp::kSum, pow(abs(op.input(0)), p)), 1 / p);
}

template <ReduceOp kOp>
Value global_pool(const Call& op) {
  return reduce(kOp, op.input(0), axis_range(2, op.input(0).rank()));
}

}  // namespace

void add_convolution(Ops& ops) {
  ops.add("Conv", convolution);
  ops.add("MaxPool", max_pool);
  ops.add("LpPool", lp_pool);
  ops.add("AveragePool", [](const Call& op) {
    return pool(op, op.flag("count_include_pad") ? PoolOp::kPaddedMean : PoolOp::kMean, op.input(0));
  });
  ops.add("GlobalAveragePool", global_pool<ReduceOp::kMean>);
  ops.add("GlobalMaxPool", global_pool<ReduceOp::kMax>);
}

}  // namespace flatrun::ops::onnx
