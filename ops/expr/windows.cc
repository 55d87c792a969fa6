#include "ops/expr/windows.h"

#include <algorithm>
#include <limits>

#include "ops/expr/expr.h"
#include "ops/expr/widening.h"

namespace flatrun::ops {
namespace {

// As gather, but the index -1 gives `fill`.
Value gather_or(Value x, Value indices, Int axis, double fill) {
  Ints after(x.rank(), 0);
  after[axis] = 1;
  return gather(pad(x, Ints(x.rank(), 0), after, scalar_like(x, fill)), indices, axis, Negatives::kWrap);
}

// From [batch, positions..., taps, channels] to an image in which the patches lie side by side.
Value tile_patches(Value patches, const Ints& size) {
  const Int rank = std::ssize(size);
  const Shape outer = pick(patches.shape(), axis_range(0, rank + 1));
  Ints order{0};
  Shape image{outer[0]};
  for (Int axis = 1; axis <= rank; ++axis) {
    order = join(order, {axis, rank + axis});
    image.push_back(checked_multiply(outer[axis], size[axis - 1]));
  }
  const Value blocks = reshape(patches, join(join(outer, size), {patches.extent(-1)}));
  return reshape(transpose(blocks, join(order, {-1})), join(image, {patches.extent(-1)}));
}

// Along one spatial axis of tiled patches, each of `extent` cells collects the taps that fall on it.
Value sum_overlaps(Value tiled, const Window& window, Int axis, Int extent) {
  Program& program = tiled.program();
  const Int size = window.size[axis];
  const Int stride = window.strides[axis];
  const Int dilation = window.dilations[axis];
  const Value cells = unsqueeze(iota(program, extent) + window.before[axis], {0});
  // Without dilation, only every stride-th tap can reach a given cell.
  const Int period = dilation == 1 ? stride : 1;
  const Value taps =
      unsqueeze(iota(program, ceil_divide(size, period)) * period, {1}) + binary(BinaryOp::kFloorMod, cells, period);
  const Value starts = cells - taps * dilation;
  const Value sources = starts / stride * size + taps;
  const Value exists = (taps < size) & (starts >= 0) & equal(binary(BinaryOp::kTruncMod, starts, stride), 0) &
                       (sources < tiled.extent(axis + 1));
  return squeeze(sum(gather_or(tiled, where(exists, sources, -1), axis + 1, 0), {axis + 1}), {axis + 1});
}

// With several filters for each channel, a depthwise convolution gets as many copies of the channel.
Value conv_by_groups(Conv layer, Value image, Value weights, Value bias) {
  constexpr Int kMostCopies = 16;  // so many filters are better served by a product
  const bool is_depthwise = layer.groups > 1 && layer.groups == image.extent(-1) && weights.extent(1) == 1;
  const Int copies = is_depthwise && weights.extent(0) % layer.groups == 0 ? weights.extent(0) / layer.groups : 0;
  if (copies > 0 && copies <= kMostCopies) {
    image = repeat_each(image, -1, copies);
    layer.groups *= copies;
  }
  layer.epilogue.bias = static_cast<bool>(bias);
  return emit(layer, bias ? Values{image, weights, flatten(bias)} : Values{image, weights});
}

// A convolution that gives a patch of `patch` cells at each position. The weights are those of a transposed
// convolution, whose window is a grid of patches: `grid` slides over the image.
Value patch_conv(Value image, Value weights, Value bias, const Ints& patch, const Window& grid, Int groups) {
  const Int ins = weights.extent(0) / groups;
  const Int outs = weights.extent(1);
  const Int taps = element_count(patch);
  Shape parts{groups, ins, outs};
  Ints grid_axes;
  Ints patch_axes;
  for (std::size_t axis = 0; axis < patch.size(); ++axis) {
    grid_axes.push_back(std::ssize(parts));
    patch_axes.push_back(std::ssize(parts) + 1);
    parts = join(parts, {grid.size[axis], patch[axis]});
  }
  weights = transpose(flip(reshape(weights, parts), grid_axes), join(join({0}, patch_axes), join({2, 1}, grid_axes)));
  weights = reshape(weights, join({groups * taps * outs, ins}, grid.size));
  if (bias) bias = broadcast_to(reshape(bias, {groups, 1, outs}), {groups, taps, outs});
  const Value products =
      conv_by_groups({.window = grid, .groups = groups, .skips_padding = true}, image, weights, bias);
  const Shape outer = pick(products.shape(), axis_range(0, products.rank() - 1));
  const Value grouped = reshape(products, join(outer, {groups, taps, outs}));
  return reshape(move_axis(grouped, -3, -2), join(outer, {taps, groups * outs}));
}

// Whether a transposed convolution's result falls into blocks of one stride, each with the same taps.
bool falls_into_blocks(const Window& window) {
  return std::ranges::all_of(axis_range(0, std::ssize(window.size)), [&](Int axis) {
    const Int stride = window.strides[axis];
    return window.size[axis] % stride == 0 && (stride == 1 || window.dilations[axis] == 1) && window.before[axis] >= 0;
  });
}

// One convolution makes all the blocks, so nothing is left to add up.
Value transposed_conv_by_blocks(Value image, Value weights, Value bias, const Window& window, const Shape& extents,
                                Int groups) {
  Window grid = window;
  std::vector<Range> kept{{0, image.extent(0)}};
  for (Int axis = 0; axis < std::ssize(extents); ++axis) {
    const Int stride = window.strides[axis];
    grid.size[axis] /= stride;
    grid.strides[axis] = 1;
    const Int first_block = std::min(window.before[axis] / stride, grid.span(axis) - 1);
    const Int end_block = ceil_divide(checked_add(window.before[axis], extents[axis]), stride);
    grid.before[axis] = grid.span(axis) - 1 - first_block;
    grid.after[axis] = std::max<Int>(end_block - image.extent(axis + 1), 0);
    kept.push_back({window.before[axis] - first_block * stride, extents[axis]});
  }
  const Value blocks = tile_patches(patch_conv(image, weights, bias, window.strides, grid, groups), window.strides);
  kept.push_back({0, blocks.extent(-1)});
  return slice(blocks, kept);
}

}  // namespace

Value window_pixels(Program& program, const Window& window, const Shape& extents, const Shape& positions) {
  const Int rank = std::ssize(extents);
  Value pixels = scalar(program, DType::kInt64, 0);
  Value inside = scalar(program, DType::kBool, 1);
  for (Int axis = 0; axis < rank; ++axis) {
    const Value starts = iota(program, positions[axis]) * window.strides[axis] - window.before[axis];
    const Value offsets = iota(program, window.size[axis]) * window.dilations[axis];
    const Value cells = along_axis(starts, axis, 2 * rank) + along_axis(offsets, rank + axis, 2 * rank);
    pixels = pixels * extents[axis] + cells;
    inside = inside & ((cells >= 0) & (cells < extents[axis]));
  }
  return reshape(where(inside, pixels, -1), join(positions, {element_count(window.size)}));
}

Value window_patches(Value image, const Window& window, const Shape& positions, double fill) {
  const Shape extents = spatial_extents(image.shape());
  const Value pixels = reshape(image, {image.extent(0), element_count(extents), image.extent(-1)});
  return gather_or(pixels, window_pixels(image.program(), window, extents, positions), 1, fill);
}

Value sum_patches(Value patches, const Window& window, const Shape& extents) {
  Value image = tile_patches(patches, window.size);
  for (Int axis = 0; axis < std::ssize(extents); ++axis) image = sum_overlaps(image, window, axis, extents[axis]);
  return image;
}

Value sum_columns(Value columns, const Window& window, const Shape& extents) {
  const Value patches = transpose(columns, join(join({0}, axis_range(3, columns.rank())), {2, 1}));
  return to_channels_first(sum_patches(patches, window, extents));
}

Value pixels_of_maxima(Value image, const Window& window, const Shape& positions) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  Program& program = image.program();
  image = at_least_float32(image);
  const double lowest =
      image.dtype() == DType::kFloat64 ? std::numeric_limits<double>::lowest() : std::numeric_limits<float>::lowest();
  // Negative values are halved, which makes room below them for -inf, then NaN, then the padding.
  const Value ranks = unary(UnaryOp::kReplaceNan, maximum(maximum(image * 0.5, image), 0.75 * lowest), lowest);
  const Value patches = window_patches(ranks, window, positions, -kInfinity);
  const Value taps = squeeze(emit(ArgExtreme{patches.axis(-2)}, {patches}), {-2});
  const Value firsts = reshape(iota(program, element_count(positions)) * patches.extent(-2), join(positions, {1}));
  return gather(flatten(window_pixels(program, window, spatial_extents(image.shape()), positions)), firsts + taps, 0);
}

Value norm_pool(Value image, const Pool& pool, Int p) {
  require_float(image.type());
  require(p > 0, "p must be above 0, found {}", p);
  const Value sums = emit(pool, {pow(abs(at_least_float32(image)), p)});
  return cast(p == 2 ? sqrt(sums) : pow(sums, 1 / static_cast<double>(p)), image.dtype());
}

Value repeat_each(Value x, Int axis, Int times) {
  if (times == 1) return x;
  return gather(x, iota(x.program(), checked_multiply(x.extent(axis), times)) / times, axis);
}

Value grouped_conv(Value image, Value weights, Value bias, const Window& window, Int groups) {
  return conv_by_groups({window, groups}, image, weights, bias);
}

Value transposed_conv(Value image, Value weights, Value bias, const Window& window, const Shape& extents, Int groups) {
  require(weights.rank() == image.rank() && weights.extent(0) == image.extent(-1),
          "the weights must have rank {} and {} input channels, found {}", image.rank(), image.extent(-1),
          weights.shape());
  require(std::ranges::equal(std::span(weights.shape()).subspan(2), window.size),
          "weights of shape {} do not have the kernel size {}", weights.shape(), window.size);
  require(groups > 0 && groups <= weights.extent(0) && weights.extent(0) % groups == 0,
          "{} channels do not split into {} groups", weights.extent(0), groups);
  const Shape channels{groups * weights.extent(1)};
  if (bias) require(bias.shape() == channels, "the bias must have shape {}, found {}", channels, bias.shape());
  if (falls_into_blocks(window)) return transposed_conv_by_blocks(image, weights, bias, window, extents, groups);

  // Each pixel becomes a whole patch, so no product involves an inserted zero.
  const Ints ones(extents.size(), 1);
  const Ints zeros(extents.size(), 0);
  const Value patches = patch_conv(image, weights, {}, window.size, {ones, ones, ones, zeros, zeros}, groups);
  const Value result = sum_patches(patches, window, extents);
  return bias ? result + bias : result;
}

Value conv_weights_gradient(Value image, Value gradient, const Window& window, Int groups) {
  const Shape positions = spatial_extents(gradient.shape());
  const Int count = gradient.extent(0) * element_count(positions);
  const Int taps = element_count(window.size);
  const Int ins = image.extent(-1) / groups;
  const Int filters = gradient.extent(-1);
  const Value patches = move_axis(reshape(window_patches(image, window, positions), {count, taps, groups, ins}), 2, 0);
  const Value factors = move_axis(reshape(gradient, {count, groups, filters / groups}), 1, 0);
  const Value sums = emit(MatMul{.transpose_a = true}, {factors, reshape(patches, {groups, count, taps * ins})});
  return reshape(transposed(reshape(sums, {filters, taps, ins})), join({filters, ins}, window.size));
}

}  // namespace flatrun::ops
