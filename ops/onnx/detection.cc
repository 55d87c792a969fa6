#include "ops/primitives/regions.h"

#include <algorithm>
#include <limits>

#include "ops/expr/widening.h"
#include "ops/onnx/operands.h"

namespace flatrun::ops::onnx {
namespace {

// Input 1, which must have a row of this length for each region.
Value read_regions(const Call& op, Int length) {
  const Value regions = op.input(1);
  require(regions.rank() == 2 && regions.extent(1) == length, "the regions must have shape [n, {}], found {}", length,
          regions.shape());
  require_same_dtype(op.input(0).type(), regions.type());
  return at_least_float32(regions);
}

Value pool_regions(Value x, const RegionPool& pool, Value corners, Value sizes, Value which) {
  require_float(x.type());
  const Value images = to_channels_last(at_least_float32(x));
  return cast(to_channels_first(emit(pool, {images, concat({corners, sizes}, 1), which})), x.dtype());
}

Value roi_align(const Call& op) {
  const std::string mode = op.string_attr("mode", "avg");
  require(mode == "avg" || mode == "max", "the mode must be avg or max, found '{}'", mode);
  const std::string coordinates =
      op.string_attr("coordinate_transformation_mode", op.opset() < 16 ? "output_half_pixel" : "half_pixel");
  const bool is_centred = coordinates == "half_pixel";
  require(is_centred || coordinates == "output_half_pixel",
          "coordinate_transformation_mode must be half_pixel or output_half_pixel, found '{}'", coordinates);
  const RegionPool pool{mode == "avg" ? RegionOp::kMeanOfSamples : RegionOp::kMaxOfSamples,
                        op.int_attr("output_height", 1), op.int_attr("output_width", 1),
                        op.int_attr("sampling_ratio", 0)};
  const Value scaled = read_regions(op, 4) * op.float_attr("spatial_scale", 1);
  const Values corners = split_evenly(is_centred ? scaled - 0.5 : scaled, 1, 2);
  const Value sizes = corners[1] - corners[0];
  return pool_regions(op.input(0), pool, corners[0], is_centred ? sizes : maximum(sizes, 1), as_indices(op.input(2)));
}

// Each region is its image's number, then its first and its last cell.
Value max_roi_pool(const Call& op) {
  const Ints bins = op.ints_attr("pooled_shape");
  require(bins.size() == 2, "pooled_shape {} must have 2 entries", bins);
  const Value regions = read_regions(op, 5);
  const Value cells = unary(UnaryOp::kRoundAway, slice(regions, 1, 1, 4) * op.float_attr("spatial_scale", 1));
  const Values corners = split_evenly(cells, 1, 2);
  return pool_regions(op.input(0), {RegionOp::kMaxOfCells, bins[0], bins[1]}, corners[0],
                      maximum(corners[1] - corners[0] + 1, 1), cast(take(regions, 1, 0), DType::kInt64));
}

// Gives a row of (sample, class, box) for each box that is kept.
Value non_max_suppression(const Call& op) {
  Value boxes = op.input(0);
  Value scores = op.input(1);
  if (op.flag("center_point_box")) {
    const Values parts = split_evenly(boxes, -1, 2);
    boxes = concat({parts[0] - parts[1] / 2, parts[0] + parts[1] / 2}, -1);
  }
  if (has_elements(op, 4))
    scores = where(scores > reshape(op.input(4), {}), scores, std::numeric_limits<double>::quiet_NaN());
  const Int limit = has_elements(op, 2) ? std::clamp<Int>(op.input(2).read_int(), 0, scores.extent(-1)) : 0;
  const Value kept =
      emit(NonMaxSuppression{limit, has_elements(op, 3) ? op.input(3).read_float() : 0}, {boxes, scores});

  Ints rows;
  const Tensor table = kept.read();
  const Int classes = kept.extent(1);
  for (Int place = 0; const Int box : table.values<Int>()) {
    if (box >= 0) rows.insert(rows.end(), {place / limit / classes, place / limit % classes, box});
    ++place;
  }
  return reshape(int64s(op.program(), rows), {std::ssize(rows) / 3, 3});
}

}  // namespace

void add_detection(Ops& ops) {
  ops.add("MaxRoiPool", max_roi_pool);
  ops.add("NonMaxSuppression", non_max_suppression);
  ops.add("RoiAlign", roi_align);
}

}  // namespace flatrun::ops::onnx
