#include <algorithm>

#include "ops/expr/windows.h"
#include "ops/onnx/call.h"
#include "ops/onnx/window.h"

namespace flatrun::ops::onnx {
namespace {

Value convolution(const Call& op) {
  const Value image = to_channels_last(op.input(0));
  const Value weights = op.input(1);
  const Window window = read_conv_window(op, image, weights);
  return to_channels_first(grouped_conv(image, weights, op.optional_input(2), window, op.int_attr("group", 1)));
}

// The indices count through the whole input. Within a channel, they may do so in column-major order.
Values max_pool(const Call& op) {
  const Value x = op.input(0);
  const Value image = to_channels_last(to_float(x));
  const Pool pool = read_pool(op, PoolOp::kMax, image);
  const Value maxima = emit(pool, {image});
  const Value y = cast(to_channels_first(maxima), x.dtype());
  const bool column_major = op.flag("storage_order");
  if (!op.has_output(1)) return {y};

  const Shape extents = spatial_extents(image.shape());
  const Int area = element_count(extents);
  const Value pixels = to_channels_first(pixels_of_maxima(image, pool.window, spatial_extents(maxima.shape())));
  Value places = pixels;
  if (column_major) {
    Ints backwards = axis_range(0, std::ssize(extents));
    std::ranges::reverse(backwards);
    const Value numbers = transpose(reshape(iota(op.program(), area), pick(extents, backwards)), backwards);
    places = gather(flatten(numbers), pixels, 0, Negatives::kWrap);
  }
  const Shape planes = join(pick(x.shape(), {0, 1}), Ints(extents.size(), 1));
  return {y, where(pixels < 0, -1, reshape(iota(op.program(), element_count(planes)) * area, planes) + places)};
}

Value average_pool(const Call& op) { return to_channels_first(window_averages(op, to_channels_last(op.input(0)))); }

Value lp_pool(const Call& op) {
  const Value image = to_channels_last(op.input(0));
  return to_channels_first(norm_pool(image, read_pool(op, PoolOp::kSum, image), op.int_attr("p", 2)));
}

Value global_lp_pool(const Call& op) {
  const Value image = to_channels_last(op.input(0));
  const Shape extents = spatial_extents(image.shape());
  const Ints ones(extents.size(), 1);
  const Ints zeros(extents.size(), 0);
  return to_channels_first(norm_pool(image, {PoolOp::kSum, {extents, ones, ones, zeros, zeros}}, op.int_attr("p", 2)));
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
  ops.add("AveragePool", average_pool);
  ops.add("GlobalLpPool", global_lp_pool);
  ops.add("GlobalAveragePool", global_pool<ReduceOp::kMean>);
  ops.add("GlobalMaxPool", global_pool<ReduceOp::kMax>);
}

}  // namespace flatrun::ops::onnx
