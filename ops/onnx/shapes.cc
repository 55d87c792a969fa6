#include <algorithm>

#include "ops/expr/space_to_depth.h"
#include "ops/onnx/operands.h"

namespace flatrun::ops::onnx {
namespace {

Value reshape_op(const Call& op) {
  const Value x = op.input(0);
  Shape shape = op.input(1).read_ints();
  if (!op.flag("allowzero")) {
    for (Int axis = 0; axis < std::ssize(shape); ++axis) {
      if (shape[axis] == 0) shape[axis] = x.extent(axis);
    }
  }
  return reshape(x, shape);
}

Value squeeze_op(const Call& op) {
  const Value x = op.input(0);
  if (const std::optional<Ints> axes = op.ints_input_or_attr(1, "axes")) return squeeze(x, *axes);
  Shape shape = x.shape();
  std::erase(shape, 1);
  return reshape(x, shape);
}

Value transpose_op(const Call& op) {
  Ints reversed = all_axes(op.input(0));
  std::ranges::reverse(reversed);
  return transpose(op.input(0), op.ints_attr("perm", reversed));
}

// As in PyTorch, a part of shape [0] may join parts of any rank. It is how an empty cache starts.
Value concat_op(const Call& op) {
  Values parts = op.inputs();
  std::erase_if(parts, [](Value part) { return part.shape() == Shape{0}; });
  return concat(parts.empty() ? op.inputs() : parts, op.int_attr("axis"));
}

Values split_op(const Call& op) {
  const Value x = op.input(0);
  const Int axis = op.int_attr("axis", 0);
  const Int parts = std::ssize(op.node().outputs);
  require(parts > 0, "expected at least one output");
  if (const std::optional<Ints> sizes = op.ints_input_or_attr(1, "split")) {
    require(std::ssize(*sizes) == parts, "the sizes {} must have an entry for each of {} outputs", *sizes, parts);
    return split(x, axis, *sizes);
  }
  require(op.int_attr("num_outputs", parts) == parts, "num_outputs must be {}, the number of outputs", parts);
  if (op.opset() < 18) return split_evenly(x, axis, parts);
  const Int most = ceil_divide(x.extent(axis), parts);
  Ints sizes;
  for (Int part = 0; part < parts; ++part) sizes.push_back(std::clamp<Int>(x.extent(axis) - part * most, 0, most));
  return split(x, axis, sizes);
}

Value pad_op(const Call& op) {
  Value x = op.input(0);
  const Ints pads = op.opset() < 11 ? op.ints_attr("pads") : op.input(1).read_ints();
  const Ints axes = op.has_input(3) ? op.input(3).read_ints() : all_axes(x);
  require(pads.size() == 2 * axes.size(), "the pads {} must have {} entries", pads, 2 * axes.size());
  require_distinct(axes, x.rank());

  // Negative padding crops, and may reach into the padding of the other side.
  Ints before(x.rank(), 0);
  Ints after(x.rank(), 0);
  std::vector<Range> kept = whole_ranges(x);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Int axis = x.axis(axes[i]);
    const Int first = pads[i];
    const Int last = pads[axes.size() + i];
    const Int extent = x.extent(axis);
    const Int padded = std::max(first, last) < -extent ? -1 : checked_add(checked_add(extent, first), last);
    require(padded >= 0, "the pads {} remove more than the {} elements of axis {}", pads, extent, axis);
    const Int start = -std::clamp<Int>(first, -extent, 0);
    kept[axis] = {start, std::max<Int>(extent + std::clamp<Int>(last, -extent, 0) - start, 0)};
    before[axis] = std::clamp<Int>(first, 0, padded);
    after[axis] = padded - before[axis] - kept[axis].count;
  }
  x = slice(x, kept);

  const Value fill = op.has_input(2) ? op.input(2) : scalar_like(x, op.float_attr("value", 0));
  const std::string mode = op.string_attr("mode", "constant");
  if (mode == "reflect") return pad(x, before, after, Border::kReflect);
  if (mode == "edge") return pad(x, before, after, Border::kEdge);
  if (mode == "wrap") return pad(x, before, after, Border::kWrap);
  require_supported(mode == "constant", "the mode '{}' is not supported", mode);
  return pad(x, before, after, fill);
}

Blocks read_blocks(const Call& op) {
  const std::string mode = op.string_attr("mode", "DCR");
  require(mode == "DCR" || mode == "CRD", "the mode must be DCR or CRD, found '{}'", mode);
  return {.size = op.int_attr("blocksize"), .offset_is_major = mode == "DCR"};
}

}  // namespace

void add_shapes(Ops& ops) {
  ops.add("Identity", [](const Call& op) { return op.input(0); });
  ops.add("Reshape", reshape_op);
  ops.add("Flatten", [](const Call& op) { return as_matrix(op.input(0), op.int_attr("axis", 1)); });
  ops.add("Squeeze", squeeze_op);
  ops.add("Unsqueeze", [](const Call& op) {
    return unsqueeze(op.input(0), op.opset() < 13 ? op.ints_attr("axes") : op.input(1).read_ints());
  });
  ops.add("Transpose", transpose_op);
  ops.add("Expand", [](const Call& op) {
    return broadcast_to(op.input(0), broadcast_shapes(op.input(0).shape(), op.input(1).read_ints()));
  });
  ops.add("Tile", [](const Call& op) { return tile(op.input(0), op.input(1).read_ints()); });
  ops.add("Concat", concat_op);
  ops.add("Split", split_op);
  ops.add("Pad", pad_op);
  ops.add("DepthToSpace", [](const Call& op) { return depth_to_space(op.input(0), read_blocks(op)); });
  ops.add("SpaceToDepth", [](const Call& op) { return space_to_depth(op.input(0), read_blocks(op)); });
}

}  // namespace flatrun::ops::onnx
