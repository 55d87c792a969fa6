// GridSample, AffineGrid and deformable convolution.
#include "ops/expr/interpolation.h"
#include "ops/expr/widening.h"
#include "ops/onnx/call.h"
#include "ops/onnx/window.h"

namespace flatrun::ops::onnx {
namespace {

Taps grid_taps(Value positions, const std::string& mode) {
  if (mode == "nearest") return single_taps(unary(UnaryOp::kRoundToEven, positions));
  if (mode == "linear" || mode == "bilinear") return filter_taps(positions, linear_filter());
  require(mode == "cubic" || mode == "bicubic", "the mode must be nearest, linear or cubic, found '{}'", mode);
  return filter_taps(positions, cubic_filter(-0.75));
}

// The cells that stand in for those outside. The mirrors are at the centres of the end cells, or at their far sides.
Value padded_cells(Value cells, Int extent, const std::string& padding, bool align_corners) {
  if (padding == "zeros") return cells;
  require(padding == "border" || padding == "reflection",
          "padding_mode must be zeros, border or reflection, found '{}'", padding);
  const Border mirror = align_corners ? Border::kReflect : Border::kSymmetric;
  return border_sources(cells, extent, padding == "border" ? Border::kEdge : mirror);
}

// Positions near the image that give the same samples, so that scaling them neither overflows nor loses their fraction.
// Reflection repeats every 4, and otherwise nothing changes once the whole filter is outside. One cell cannot be NaN,
// so `nearest` takes such a position to lie before the first cell, as PyTorch does.
Value nearby(Value grid, const std::string& mode, const std::string& padding) {
  constexpr double kOutside = 8;
  const Value near =
      padding == "reflection" ? grid - 4 * unary(UnaryOp::kTruncate, grid / 4) : clip(grid, -kOutside, kOutside);
  return mode == "nearest" ? unary(UnaryOp::kReplaceNan, near, padding == "reflection" ? -1 : -kOutside) : near;
}

// The grid's last axis has a position from -1 to 1 for each spatial axis, the innermost first.
Value grid_sample(const Call& op) {
  const Value x = op.input(0);
  const std::string mode = op.string_attr("mode", "linear");
  const std::string padding = op.string_attr("padding_mode", "zeros");
  const Value grid = nearby(at_least_float32(op.input(1)), mode, padding);
  const bool align_corners = op.flag("align_corners");
  const Value images = to_channels_last(mode == "nearest" ? x : at_least_float32(x));
  const Int rank = x.rank() - 2;
  require(grid.rank() == x.rank() && grid.extent(0) == x.extent(0) && grid.extent(-1) == rank,
          "the grid must have the rank and batch size of the input {}, and a last axis of size {}, found {}", x.shape(),
          rank, grid.shape());
  std::vector<Taps> taps;
  for (Int axis = 0; axis < rank; ++axis) {
    const Int extent = x.extent(axis + 2);
    const Value doubled = take(grid, -1, rank - 1 - axis) + 1;
    Taps& along =
        taps.emplace_back(grid_taps(align_corners ? doubled / 2 * (extent - 1) : (doubled * extent - 1) / 2, mode));
    along.cells = padded_cells(along.cells, extent, padding, align_corners);
  }
  const Value which = along_axis(iota(op.program(), x.extent(0)), 0, rank + 1);
  return cast(to_channels_first(sample_images(images, which, taps)), x.dtype());
}

Value affine_grid(const Call& op) {
  const Value theta = op.input(0);
  const Shape image = op.input(1).read_ints();
  const bool align_corners = op.flag("align_corners");
  const Int rank = std::ssize(image) - 2;
  require_float(theta.type(), "theta");
  require(rank >= 1 && theta.shape() == Shape{image[0], rank, rank + 1},
          "theta of shape {} must be [batch, n, n + 1] for the n spatial axes of the size {}", theta.shape(), image);
  const Shape extents(image.begin() + 2, image.end());
  const Value matrices = at_least_float32(theta);
  Values coordinates;
  for (Int axis = rank - 1; axis >= 0; --axis) {
    const Int extent = extents[axis];
    const Value cells = cast(iota(op.program(), extent), matrices.dtype());
    const Value centred = (2 * cells - (extent - 1)) / (align_corners && extent > 1 ? extent - 1 : extent);
    coordinates.push_back(flatten(broadcast_to(along_axis(centred, axis, rank), extents)));
  }
  coordinates.push_back(full_like(coordinates[0], 1));
  const Value grid = matmul(stack(coordinates, 1), transposed(matrices));
  return cast(reshape(grid, join(join({image[0]}, extents), {rank})), theta.dtype());
}

// Samples each tap of each window where its offset has moved it, and convolves the samples.
Value deformable_convolution(const Call& op) {
  const Value x = op.input(0);
  require_float(x.type());
  const Value image = to_channels_last(at_least_float32(x));
  const Value weights = cast(op.input(1), image.dtype());
  const Shape extents = spatial_extents(image.shape());
  const Window window = read_padded_window(op, extents, read_kernel_shape(op, image, weights));
  const Shape positions = window.positions(extents);
  const Int rank = std::ssize(extents);
  const Int batch = x.extent(0);
  const Int groups = op.int_attr("offset_group", 1);
  const Int count = element_count(window.size);
  require(groups > 0 && x.extent(1) % groups == 0, "{} channels cannot form {} offset groups", x.extent(1), groups);

  // [entries, batch, positions..., window size..., groups] from an input with so many entries for each tap.
  const auto per_tap = [&](std::size_t index, Int entries, std::string_view what) {
    const Value input = cast(op.input(index), image.dtype());
    const Shape shape = join({batch, element_count({{groups, count, entries}})}, positions);
    require(input.shape() == shape, "{} must have shape {}, found {}", what, shape, input.shape());
    const Value parts = reshape(input, {batch, groups, count, entries, element_count(positions)});
    return reshape(transpose(parts, {3, 0, 4, 2, 1}),
                   join(join({entries, batch}, positions), join(window.size, {groups})));
  };
  const Value offsets = per_tap(2, rank, "the offsets");
  const Int point_rank = 2 * rank + 2;
  std::vector<Taps> taps;
  for (Int axis = 0; axis < rank; ++axis) {
    const Value starts = iota(op.program(), positions[axis]) * window.strides[axis] - window.before[axis];
    const Value steps = iota(op.program(), window.size[axis]) * window.dilations[axis];
    const Value cells = along_axis(starts, 1 + axis, point_rank) + along_axis(steps, 1 + rank + axis, point_rank);
    taps.push_back(filter_taps(cast(cells, image.dtype()) + take(offsets, 0, axis), linear_filter()));
  }
  if (op.has_input(4)) taps[0].weights = taps[0].weights * per_tap(4, 1, "the mask");

  // Each offset group of each sample is an image of its own.
  const Shape grouped = join(extents, {groups, x.extent(1) / groups});
  const Value images = reshape(move_axis(reshape(image, join({batch}, grouped)), -2, 1),
                               join(join({batch * groups}, extents), {grouped.back()}));
  const Value which = reshape(iota(op.program(), batch * groups), join(join({batch}, Ints(2 * rank, 1)), {groups}));
  const Value samples =
      reshape(sample_images(images, which, taps), {batch * element_count(positions), count, x.extent(1)});
  const Value filters = reshape(weights, {weights.extent(0), weights.extent(1), count});
  const Value bias = op.has_input(3) ? cast(op.input(3), image.dtype()) : Value();
  const Value y = conv(samples, filters, bias, {{count}, {1}, {1}, {0}, {0}}, op.int_attr("group", 1));
  return cast(to_channels_first(reshape(y, join(join({batch}, positions), {weights.extent(0)}))), x.dtype());
}

}  // namespace

void add_grid_sampling(Ops& ops) {
  ops.add("AffineGrid", affine_grid);
  ops.add("DeformConv", deformable_convolution);
  ops.add("GridSample", grid_sample);
}

}  // namespace flatrun::ops::onnx
