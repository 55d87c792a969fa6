// im2col, col2im, patch extraction, morphological dilation and upsampling.
#include <limits>

#include "ops/expr/windows.h"
#include "ops/samediff/operands.h"
#include "ops/samediff/window.h"

namespace flatrun::ops::samediff {
namespace {

// Padded as SAME, or not at all.
Window placed_window(Value image, const Ints& size, const Ints& strides, const Ints& dilations, bool same) {
  Window window{size, strides, dilations, {0, 0}, {0, 0}};
  if (same) window.pad_same(spatial_extents(image.shape()));
  return window;
}

// [batch, rows, columns, taps, channels]
Value all_patches(Value image, const Window& window, double fill = 0) {
  return window_patches(image, window, window.positions(spatial_extents(image.shape())), fill);
}

Value extract_image_patches(const Call& op) {
  const Value image = ImageLayout{2, true}.read(op.input(0));
  const Value patches = all_patches(
      image, placed_window(image, op.int_args(0, 2), op.int_args(2, 2), op.int_args(4, 2), op.int_arg(6) != 0));
  return reshape(patches, join(pick(patches.shape(), {0, 1, 2}), {patches.extent(3) * patches.extent(4)}));
}

Value dilation2d(const Call& op) {
  const Value weights = float_input(op, 1, 3, "the weights");
  const Value image = cast(float_input(op, 0, 4, "the input"), weights.dtype());
  require(weights.extent(2) == image.extent(3), "the weights {} must have as many channels as the input {}",
          weights.shape(), image.shape());
  const auto spatial_entries = [&](std::size_t input, std::size_t first_arg) {
    const Ints entries = op.has_input(3) ? op.input(input).read_ints() : op.int_args(first_arg, 4);
    require(entries.size() == 4, "the rates and the strides must have 4 entries, found {}", entries);
    return pick(entries, {1, 2});
  };
  const Window window = placed_window(image, pick(weights.shape(), {0, 1}), spatial_entries(3, 5),
                                      spatial_entries(2, 1), op.int_arg(0) == 1);
  const Value patches = all_patches(image, window, -std::numeric_limits<double>::infinity());
  return squeeze(largest(patches + as_matrix(weights, 2), {3}), {3});
}

// SAME only decides how many windows there are: the padding is always that of the arguments.
Value im2col(const Call& op) {
  const Value image = ImageLayout().read(op.input(0));
  const Ints size = op.int_args(0, 2);
  const Window counted = read_window(op, image, size, op.int_arg(8) > 0 ? kSame : kExplicit);
  const Shape positions = counted.positions(spatial_extents(image.shape()));
  const Value patches = window_patches(image, read_window(op, image, size, kExplicit), positions, op.float_arg(0, 0));
  return reshape(transpose(patches, {0, 4, 3, 1, 2}), join(join({image.extent(0), image.extent(3)}, size), positions));
}

// From [batch, channels, window rows, window columns, rows, columns].
Value image_of_columns(Value columns, const Ints& strides, const Ints& dilations, const Ints& pads,
                       const Shape& extents) {
  require(columns.rank() == 6, "the columns must have rank 6, found {}", columns.shape());
  const Shape& shape = columns.shape();
  const Window window{pick(shape, {2, 3}), strides, dilations, pads, pads};
  window.check(extents);
  return sum_columns(reshape(columns, {shape[0], shape[1], shape[2] * shape[3], shape[4], shape[5]}), window, extents);
}

Value im2col_bp(const Call& op) {
  const Shape extents = spatial_extents(ImageLayout().read(op.input(0)).shape());
  const Value dx = image_of_columns(op.input(1), op.int_args(2, 2), op.int_args(6, 2), op.int_args(4, 2), extents);
  require(dx.shape() == op.input(0).shape(), "the gradient {} must have the batch size and channels of the input {}",
          op.input(1).shape(), op.input(0).shape());
  return dx;
}

Value col2im(const Call& op) {
  return image_of_columns(op.input(0), op.int_args(0, 2), op.int_args(6, 2), op.int_args(2, 2), op.int_args(4, 2));
}

// The layout argument of upsampling means the opposite of that of the convolutions.
template <Int kRank>
Value upsampling(const Call& op) {
  const ImageLayout layout{kRank, op.int_arg(kRank, 0) == 0};
  Value image = layout.read(op.input(0));
  for (Int axis = kRank - 1; axis >= 0; --axis) {
    require(op.int_arg(axis) > 0, "the factors {} must be above 0", op.int_args(0, kRank));
    image = repeat_each(image, axis + 1, op.int_arg(axis));
  }
  return layout.write(image);
}

template <Int kRank>
Value upsampling_bp(const Call& op) {
  const ImageLayout layout{kRank, op.int_arg(0, 0) == 0};
  const Value image = layout.read(op.input(0));
  const Value g = layout.read(op.input(1), "the gradient");
  Shape blocks{image.extent(0)};
  Shape enlarged = image.shape();
  Ints summed;
  for (Int axis = 1; axis <= kRank; ++axis) {
    const Int factor = image.extent(axis) == 0 ? 0 : g.extent(axis) / image.extent(axis);
    blocks = join(blocks, {image.extent(axis), factor});
    enlarged[axis] *= factor;
    summed.push_back(2 * axis);
  }
  require(g.shape() == enlarged,
          "the gradient {} must have the shape of the input {}, with each spatial dimension a multiple",
          op.input(1).shape(), op.input(0).shape());
  return layout.write(squeeze(sum(reshape(g, join(blocks, {image.extent(-1)})), summed), summed));
}

}  // namespace

void add_patches(Ops& ops) {
  ops.add("col2im", col2im);
  ops.add("dilation2d", dilation2d);
  ops.add("extract_image_patches", extract_image_patches);
  ops.add("im2col", im2col);
  ops.add("im2col_bp", im2col_bp);
  ops.add({"upsampling2d", "upsampling"}, upsampling<2>);
  ops.add({"upsampling2d_bp", "upsampling_bp"}, upsampling_bp<2>);
  ops.add("upsampling3d", upsampling<3>);
  ops.add("upsampling3d_bp", upsampling_bp<3>);
}

}  // namespace flatrun::ops::samediff
