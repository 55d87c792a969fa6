#include <algorithm>

#include "ops/expr/windows.h"
#include "ops/onnx/call.h"
#include "ops/onnx/window.h"

namespace flatrun::ops::onnx {
namespace {

// Empty, or the spatial extents. Some exporters put the batch and the channels before them.
Shape read_output_shape(const Call& op, std::size_t rank) {
  Shape wanted = op.ints_attr("output_shape", Ints());
  if (wanted.size() == rank + 2) wanted.erase(wanted.begin(), wanted.begin() + 2);
  require(wanted.empty() || wanted.size() == rank, "output_shape {} must have {} entries", wanted, rank);
  return wanted;
}

// The extents of the result. Sets `window.before` to how many cells are cut off before it.
Shape place_result(const Call& op, Window& window, const Shape& extents) {
  const Ints extra = op.ints_attr("output_padding", Ints(extents.size(), 0));
  const Shape wanted = read_output_shape(op, extents.size());
  const std::string padding = op.string_attr("auto_pad", "NOTSET");
  const bool same = padding == "SAME_UPPER" || padding == "SAME_LOWER";
  require(same || padding == "VALID" || padding == "NOTSET" || padding.empty(),
          "auto_pad must be NOTSET, SAME_UPPER, SAME_LOWER or VALID, found '{}'", padding);
  require(extra.size() == extents.size() && std::ranges::all_of(extra, [](Int cells) { return cells >= 0; }),
          "output_padding {} must have {} entries, none negative", extra, extents.size());
  if (padding == "VALID") window.before = window.after = Ints(extents.size(), 0);
  Shape result;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const Int last_start = checked_multiply(extents[axis] - 1, window.strides[axis]);
    const Int whole = checked_add(checked_add(last_start, window.span(axis)), extra[axis]);
    Int count = whole - window.before[axis] - window.after[axis];
    if (same || !wanted.empty()) {
      count = wanted.empty() ? checked_add(last_start, window.strides[axis]) : wanted[axis];
      const Int excess = whole - std::clamp<Int>(count, 0, std::max<Int>(whole, 0));
      window.before[axis] = padding == "SAME_UPPER" ? excess / 2 : excess - excess / 2;
    }
    require(extents[axis] > 0 && count > 0,
            "an input of spatial size {} gives an output size of {}; both must be above 0", extents, count);
    result.push_back(count);
  }
  return result;
}

Value transposed_convolution(const Call& op) {
  const Value image = to_channels_last(op.input(0));
  const Value weights = op.input(1);
  const Shape extents = spatial_extents(image.shape());
  const Ints size = read_kernel_shape(op, image, weights);
  Window window = read_padded_window(op, extents, size);
  const Shape result = place_result(op, window, extents);
  return to_channels_first(
      transposed_conv(image, weights, op.optional_input(2), window, result, op.int_attr("group", 1)));
}

Value columns_to_image(const Call& op) {
  const Value columns = op.input(0);
  const Shape extents = op.input(1).read_ints();
  require(element_count(extents) > 0 && !extents.empty(), "image_shape must have dimensions above 0, found {}",
          extents);
  const Window window = read_padded_window(op, extents, op.input(2).read_ints());
  const Shape positions = window.positions(extents);
  const Int taps = element_count(window.size);
  require(columns.rank() == 3 && columns.extent(1) % taps == 0 && columns.extent(2) == element_count(positions),
          "the input must be [batch, channels * {}, {}] for blocks of {}, found {}", taps, element_count(positions),
          window.size, columns.shape());
  const Shape parts = join({columns.extent(0), columns.extent(1) / taps, taps}, positions);
  return sum_columns(reshape(columns, parts), window, extents);
}

// The indices count through the whole result, as those of MaxPool count through its input.
Value max_unpool(const Call& op) {
  const Value x = op.input(0);
  const Value indices = op.input(1);
  require(indices.shape() == x.shape(), "the indices must have shape {}, found {}", x.shape(), indices.shape());
  const Shape extents = spatial_extents(to_channels_last(x).shape());
  const Window window = read_padded_window(op, extents, op.ints_attr("kernel_shape"));
  Shape shape = pick(x.shape(), {0, 1});
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const Int last_start = checked_multiply(extents[axis] - 1, window.strides[axis]);
    shape.push_back(checked_add(last_start, window.span(axis) - window.before[axis] - window.after[axis]));
  }
  if (op.has_input(2)) shape = op.input(2).read_ints();
  require(std::ssize(shape) == x.rank(), "output_shape {} must have {} entries", shape, x.rank());
  const Value zeros = full(op.program(), {x.dtype(), {element_count(shape)}}, 0);
  return reshape(scatter_nd(zeros, unsqueeze(indices, {-1}), x), shape);
}

}  // namespace

void add_transposed_convolution(Ops& ops) {
  ops.add("Col2Im", columns_to_image);
  ops.add("ConvTranspose", transposed_convolution);
  ops.add("MaxUnpool", max_unpool);
}

}  // namespace flatrun::ops::onnx
