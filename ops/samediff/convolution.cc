#include "ops/samediff/call.h"

namespace flatrun::ops::samediff {
namespace {

// The integer arguments start with the window's size, strides, padding and dilations, each for every spatial axis.
// What follows them is counted from here.
std::size_t after_window(Int spatial_rank) { return 4 * spatial_rank; }

enum Padding : std::uint8_t { kExplicit, kSame, kCausal };

Window read_window(const Call& op, Value image, const Ints& size, Int padding) {
  const Shape extents = spatial_extents(image.shape());
  const std::size_t rank = extents.size();
  const Ints pads = op.int_args(2 * rank, rank);
  Window window{size, op.int_args(rank, rank), op.int_args(3 * rank, rank), pads, pads};
  require(padding >= kExplicit && padding <= kCausal, "the padding mode must be 0, 1 or 2, found {}", padding);
  if (padding != kExplicit) window.pad_same(extents);
  for (std::size_t axis = 0; padding == kCausal && axis < rank; ++axis) {
    window.before[axis] = window.span(axis) - 1;
    window.after[axis] = 0;
  }
  return window;
}

Value read_image(Value x, Int spatial_rank, bool channels_last) {
  require(x.rank() == spatial_rank + 2, "the input must have rank {}, found {}", spatial_rank + 2, x.shape());
  return channels_last ? x : to_channels_last(x);
}

// To [out, in, window...], from format 0 [window..., in, out], 1 (that already) or 2 [out, window..., in].
Value read_weights(Value weights, Int spatial_rank, Int format) {
  require(weights.rank() == spatial_rank + 2, "the weights must have rank {}, found {}", spatial_rank + 2,
          weights.shape());
  require(format >= 0 && format <= 2, "the weight format must be 0, 1 or 2, found {}", format);
  if (format == 0) return transpose(weights, join({-1, -2}, axis_range(0, spatial_rank)));
  return format == 1 ? weights : move_axis(weights, -1, 1);
}

template <Int kRank>
Value convolution(const Call& op) {
  const std::size_t rest = after_window(kRank);
  const bool channels_last = op.int_arg(rest + 1, 0) != 0;
  const Value weights = read_weights(op.input(1), kRank, op.int_arg(rest + 2, 0));
  const Value image = cast(read_image(op.input(0), kRank, channels_last), weights.dtype());
  const Value bias = op.has_input(2) ? cast(op.input(2), weights.dtype()) : Value();
  Ints size = op.int_args(0, kRank);
  for (Int axis = 0; axis < kRank; ++axis) {
    if (size[axis] <= 0) size[axis] = weights.extent(axis + 2);
  }
  const Value result = conv(image, weights, bias, read_window(op, image, size, op.int_arg(rest)));
  return channels_last ? result : to_channels_first(result);
}

Value pool(const Call& op, Int spatial_rank, PoolOp kind) {
  const std::size_t rest = after_window(spatial_rank);
  const bool channels_last = op.int_arg(rest + 2, 0) != 0;
  const Value image = read_image(op.input(0), spatial_rank, channels_last);
  const Window window = read_window(op, image, op.int_args(0, spatial_rank), op.int_arg(rest) != 0 ? kSame : kExplicit);
  const Value result = emit(Pool{kind, window}, {image});
  return channels_last ? result : to_channels_first(result);
}

template <Int kRank>
Value max_pool(const Call& op) {
  return pool(op, kRank, PoolOp::kMax);
}

template <Int kRank>
Value average_pool(const Call& op) {
  const Int divisor = op.int_arg(after_window(kRank) + 1);
  if (divisor == 0) return pool(op, kRank, PoolOp::kMean);
  return pool(op, kRank, divisor == 1 ? PoolOp::kPaddedMean : PoolOp::kSum);
}

// [positions, window size]: the cells that the window covers along one axis, padding included.
Value window_cells(Program& program, const Window& window, Int axis, Int positions) {
  const Value starts = iota(program, positions) * window.strides[axis] - window.before[axis];
  return unsqueeze(starts, {1}) + iota(program, window.size[axis]) * window.dilations[axis];
}

// Also gives where in its [channels, height, width] sample each maximum first lies, or -1 for a window of padding.
Values max_pool_with_argmax(const Call& op) {
  const DType index_dtype = op.dtype_arg(0, DType::kInt64);
  require(index_dtype == DType::kInt32 || index_dtype == DType::kInt64, "the indices must be int32 or int64, found {}",
          index_dtype);
  const Value x = op.input(0);
  const Value image = read_image(x, 2, false);
  const Padding padding = op.int_arg(after_window(2)) != 0 ? kSame : kExplicit;
  const Window window = read_window(op, image, op.int_args(0, 2), padding);
  const Value maxima = to_channels_first(emit(Pool{PoolOp::kMax, window}, {image}));

  const Int height = x.extent(2);
  const Int width = x.extent(3);
  const Value rows = unsqueeze(window_cells(op.program(), window, 0, maxima.extent(2)), {1, 3});
  const Value columns = unsqueeze(window_cells(op.program(), window, 1, maxima.extent(3)), {0, 2});
  const Value planes = along_axis(iota(op.program(), x.extent(1)) * (height * width), 0, 5);
  const Value inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width);
  const Shape windows = join(pick(maxima.shape(), {1, 2, 3}), {element_count(window.size)});
  const Value cells = reshape(where(inside, planes + rows * width + columns, -1), windows);

  const Value holds_maximum = equal(gather(as_matrix(x, 1), cells, 1, Negatives::kWrap), unsqueeze(maxima, {-1}));
  // Any cell inside beats the padding, even in a window of NaN.
  const Value merit = where(cells >= 0, cast(holds_maximum, DType::kInt8), -1);
  const Value indices = gather_elements(broadcast_to(cells, merit.shape()), emit(ArgExtreme{4}, {merit}), 4);
  return {maxima, cast(squeeze(indices, {4}), index_dtype)};
}

}  // namespace

void add_convolution(Ops& ops) {
  ops.add("conv1d", convolution<1>);
  ops.add("conv2d", convolution<2>);
  ops.add("conv3dnew", convolution<3>);
  ops.add({"maxpool2d", "MaxPool2D", "MaxPool", "maxpool"}, max_pool<2>);
  ops.add("max_pool_with_argmax", max_pool_with_argmax);
  ops.add("maxpool3dnew", max_pool<3>);
  ops.add({"avgpool2d", "AvgPool2D", "AvgPool", "avgpool"}, average_pool<2>);
  ops.add("avgpool3dnew", average_pool<3>);
}

}  // namespace flatrun::ops::samediff
