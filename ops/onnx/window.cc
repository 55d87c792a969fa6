#include "ops/onnx/window.h"

#include <algorithm>

namespace flatrun::ops::onnx {
namespace {

// Some exporters write the default as an empty list.
Ints list_or_all(const Call& op, std::string_view name, std::size_t count, Int fallback) {
  const Ints given = op.ints_attr(name, Ints());
  return given.empty() ? Ints(count, fallback) : given;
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

Window read_window(const Call& op, const Shape& extents, const Ints& size) {
  Window window = read_padded_window(op, extents, size);
  const std::string padding = op.string_attr("auto_pad", "NOTSET");
  if (padding == "SAME_UPPER" || padding == "SAME_LOWER") {
    window.pad_same(extents, padding == "SAME_LOWER");
  } else if (padding == "VALID") {
    window.before = window.after = Ints(extents.size(), 0);
  } else {
    require(padding == "NOTSET" || padding.empty(),
            "auto_pad must be NOTSET, SAME_UPPER, SAME_LOWER or VALID, found '{}'", padding);
  }
  window.check(extents);
  return window;
}

}  // namespace

Ints read_kernel_shape(const Call& op, Value image, Value weights) {
  require(weights.rank() == image.rank(), "the weights {} must have the rank of the input {}", weights.shape(),
          op.input(0).shape());
  Ints size = pick(weights.shape(), axis_range(2, weights.rank()));
  const Ints given = op.ints_attr("kernel_shape", size);
  require(given == size, "kernel_shape must be {}, as in the weights, found {}", size, given);
  return size;
}

Window read_padded_window(const Call& op, const Shape& extents, const Ints& size) {
  const std::size_t rank = extents.size();
  const Ints pads = list_or_all(op, "pads", 2 * rank, 0);
  require(pads.size() == 2 * rank, "the pads {} must have {} entries", pads, 2 * rank);
  const auto middle = pads.begin() + std::ssize(extents);
  Window window{size, list_or_all(op, "strides", rank, 1), list_or_all(op, "dilations", rank, 1),
                Ints(pads.begin(), middle), Ints(middle, pads.end())};
  window.check(extents);
  return window;
}

Window read_conv_window(const Call& op, Value image, Value weights) {
  return read_window(op, spatial_extents(image.shape()), read_kernel_shape(op, image, weights));
}

Pool read_pool(const Call& op, PoolOp kind, Value image) {
  const Shape extents = spatial_extents(image.shape());
  Pool pool{kind, read_window(op, extents, op.ints_attr("kernel_shape"))};
  if (op.flag("ceil_mode") && op.string_attr("auto_pad", "NOTSET") != "VALID") {
    pool.overhang = ceiling_overhang(pool.window, extents);
    std::ranges::transform(pool.window.after, pool.overhang, pool.window.after.begin(), std::plus());
  }
  return pool;
}

Value window_averages(const Call& op, Value image) {
  return emit(read_pool(op, op.flag("count_include_pad") ? PoolOp::kPaddedMean : PoolOp::kMean, image), {image});
}

}  // namespace flatrun::ops::onnx
