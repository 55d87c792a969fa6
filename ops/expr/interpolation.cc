#include "ops/expr/interpolation.h"

#include <cmath>

#include "ops/expr/expr.h"

namespace flatrun::ops {
namespace {

// Far outside any image, but finite, and such that arithmetic on their cells cannot wrap around.
Value bounded(Value positions) { return clip(positions, -0x1p52, 0x1p52); }

// Adds up the taps that the indices pick along the axis. On the CPU, the optimiser makes this one pass.
Value sum_taps(Value x, Int axis, Value indices, Value weights) {
  if (!weights) return gather(x, squeeze(indices, {0}), axis);
  const Value factors = reshape(cast(weights, x.dtype()), join(weights.shape(), Ints(x.rank() - axis - 1, 1)));
  return squeeze(sum(gather(x, indices, axis) * factors, {axis}), {axis});
}

// Combines each tap of `a` with each of `b`.
Value each_with_each(BinaryOp op, Value a, Value b) {
  const Value pairs = binary(op, unsqueeze(a, {1}), unsqueeze(b, {0}));
  return reshape(pairs, join({a.extent(0) * b.extent(0)}, pick(pairs.shape(), axis_range(2, pairs.rank()))));
}

}  // namespace

Filter linear_filter() {
  return {1, [](Value d) { return relu(1 - d); }};
}

Filter cubic_filter(double a) {
  return {2, [a](Value d) {
            const Value inner = ((a + 2) * d - (a + 3)) * d * d + 1;
            const Value outer = (((d - 5) * d + 8) * d - 4) * a;
            return where(d >= 2, 0, where(d <= 1, inner, outer));
          }};
}

Taps single_taps(Value positions) { return {unsqueeze(cast(bounded(positions), DType::kInt64), {0})}; }

Taps filter_taps(Value positions, const Filter& filter, double stretch) {
  const auto reach = static_cast<Int>(std::ceil(filter.radius * stretch));
  const Value offsets = along_axis(iota(positions.program(), 2 * reach) + (1 - reach), 0, positions.rank() + 1);
  positions = bounded(positions);
  const Value below = floor(positions);
  const Value distances = abs(positions - below - cast(offsets, positions.dtype()));
  return {cast(below, DType::kInt64) + offsets, filter.weight(distances / stretch)};
}

Taps normalized(const Taps& taps) { return {taps.cells, taps.weights / sum(taps.weights, {0})}; }

Taps normalized_inside(const Taps& taps, Int extent) {
  return normalized({taps.cells, where((taps.cells >= 0) & (taps.cells < extent), taps.weights, 0)});
}

Value resample(Value x, Int axis, const Taps& taps) {
  require(x.extent(axis) > 0, "there is nothing to interpolate along axis {} of {}", x.axis(axis), x.shape());
  return sum_taps(x, x.axis(axis), minimum(maximum(taps.cells, 0), x.extent(axis) - 1), taps.weights);
}

Value sample_images(Value images, Value which, const std::vector<Taps>& taps) {
  const Shape extents = spatial_extents(images.shape());
  const Ints strides = row_major_strides(extents);
  const Value pixels = as_matrix(images, -1);
  const Int outside = pixels.extent(0);  // a pixel of zeros, after all the others
  Value indices = with_rank(which * element_count(extents), taps[0].cells.rank());
  Value weights;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const auto& [cells, shares] = taps[axis];
    const Value offsets = where((cells >= 0) & (cells < extents[axis]), cells * strides[axis], outside);
    indices = each_with_each(BinaryOp::kAdd, indices, offsets);
    weights = weights ? each_with_each(BinaryOp::kMultiply, weights, shares) : shares;
  }
  return sum_taps(pad(pixels, {0, 0}, {1, 0}, scalar_like(pixels, 0)), 0, minimum(indices, outside), weights);
}

}  // namespace flatrun::ops
