// A box is (top, left, bottom, right). For an image, 0 and 1 are the centres of its end cells.
#include <algorithm>
#include <limits>

#include "ops/expr/interpolation.h"
#include "ops/expr/widening.h"
#include "ops/primitives/regions.h"
#include "ops/samediff/operands.h"

namespace flatrun::ops::samediff {
namespace {

// [boxes, count]: evenly spaced from each box's first edge to its second, along the rows (0) or columns (1).
Value crop_positions(Value boxes, Int side, Int extent, Int count) {
  const Value first = slice(boxes, 1, side, 1);
  const Value second = slice(boxes, 1, side + 2, 1);
  if (count == 1) return (first + second) * 0.5 * (extent - 1);
  const Value step = (second - first) * (extent - 1) / (count - 1);
  return first * (extent - 1) + cast(iota(boxes.program(), count), boxes.dtype()) * step;
}

Value crop_and_resize(const Call& op) {
  const Value images = op.input(0);
  require(images.rank() == 4, "the images must have rank 4, found {}", images.shape());
  const Value boxes = at_least_float32(float_input(op, 1, 2, "the boxes"));
  const Int count = op.input(2).size();
  require(boxes.shape() == Shape{count, 4}, "the boxes must have shape [{}, 4], found {}", count, boxes.shape());
  const Ints size = op.input(3).read_ints();
  require(size.size() == 2 && size[0] > 0 && size[1] > 0, "the size must be two numbers above 0, found {}", size);
  const bool is_nearest = op.int_arg(0, 0) != 0;

  std::vector<Taps> taps;
  Value inside = scalar(op.program(), DType::kBool, 1);
  for (const Int side : {0, 1}) {
    const Int extent = images.extent(side + 1);
    const Value positions = unsqueeze(crop_positions(boxes, side, extent, size[side]), {2 - side});
    inside = inside & (positions >= 0) & (positions <= extent - 1);
    taps.push_back(is_nearest ? single_taps(unary(UnaryOp::kRoundAway, positions))
                              : filter_taps(positions, linear_filter()));
  }
  const Value which = emit(LinearIndex{{images.extent(0)}}, {reshape(as_indices(op.input(2)), {count, 1, 1, 1})});
  const Value crops = sample_images(is_nearest ? images : at_least_float32(images), which, taps);
  return cast(where(unsqueeze(inside, {-1}), crops, op.float_arg(0, 0)), images.dtype());
}

// [colours, channels]
Value read_palette(const Call& op, Int channels) {
  Value colors = op.optional_input(2);
  if (!colors || colors.size() == 0) {
    if (channels == 1) return full(op.program(), {DType::kFloat32, {1, 1}}, 1);
    colors = op.program().constant(
        Tensor::of<float>({10, 4}, {1,   1,   0, 1, 0,   0, 1, 1, 1, 0, 0,   1, 0, 1, 0, 1, 0.5, 0, 0.5, 1,
                                    0.5, 0.5, 0, 1, 0.5, 0, 0, 1, 0, 0, 0.5, 1, 0, 1, 1, 1, 1,   0, 1,   1}));
  }
  require(colors.rank() == 2 && colors.extent(1) >= channels, "colours of shape {} do not have {} channels",
          colors.shape(), channels);
  return slice(colors, 1, 0, channels);
}

Value draw_bounding_boxes(const Call& op) {
  Program& program = op.program();
  const Value images = float_input(op, 0, 4, "the images");
  const Value boxes = at_least_float32(float_input(op, 1, 3, "the boxes"));
  require(boxes.extent(0) == images.extent(0) && boxes.extent(2) == 4,
          "the boxes {} must be [batch, count, 4], with the batch size of the images {}", boxes.shape(),
          images.shape());
  const Value palette = cast(read_palette(op, images.extent(3)), images.dtype());
  const Int height = images.extent(1);
  const Int width = images.extent(2);
  const auto edge = [&](Int index, Int extent) {
    return cast(slice(boxes, 2, index, 1) * (extent - 1), DType::kInt64);
  };
  const Value top = edge(0, height);
  const Value left = edge(1, width);
  const Value bottom = edge(2, height);
  const Value right = edge(3, width);

  // The pixels that lie in both the box and the image. The others go to one more pixel, which is then dropped.
  const Int area = height * width;
  const auto line = [&](Value y, Value x) {
    const Value in_rows = (y >= maximum(top, 0)) & (y <= minimum(bottom, height - 1));
    const Value in_columns = (x >= maximum(left, 0)) & (x <= minimum(right, width - 1));
    return where(in_rows & in_columns, y * width + x, area);
  };
  const Value rows = iota(program, height);
  const Value columns = iota(program, width);
  const Value outlines = concat({line(top, columns), line(bottom, columns), line(rows, left), line(rows, right)}, 2);
  const Value numbers = binary(BinaryOp::kTruncMod, iota(program, boxes.extent(1)), palette.extent(0));
  const Value blank = full(program, {DType::kInt64, {images.extent(0), area + 1}}, -1);
  const Value drawn = scatter_elements(blank, as_matrix(outlines, 1),
                                       as_matrix(broadcast_to(unsqueeze(numbers, {1}), outlines.shape()), 1), 1);
  const Value colors = reshape(slice(drawn, 1, 0, area), {images.extent(0), height, width});
  return where(unsqueeze(colors >= 0, {-1}), gather(palette, colors, 0, Negatives::kWrap), images);
}

// The inputs are the boxes and their scores. The limit and the two thresholds are further inputs, or else arguments.
struct Suppression {
  explicit Suppression(const Call& op)
      : boxes(at_least_float32(float_input(op, 0, 2, "the first input"))),
        scores(cast(flatten(op.input(1)), boxes.dtype())),
        limit(op.has_input(2) ? op.input(2).read_int() : op.int_arg(0)),
        overlap(op.has_input(3) ? op.input(3).read_float() : op.float_arg(0, 0.5)),
        least_score(op.has_input(4) ? op.input(4).read_float()
                                    : op.float_arg(1, -std::numeric_limits<double>::infinity())) {}

  // The int32 numbers of the boxes that are kept.
  Value kept(Value is_candidate, bool at_threshold, bool given_overlaps) const {
    const NonMaxSuppression rule{std::min(limit, scores.size()), overlap, at_threshold, given_overlaps};
    const Value candidates = where(is_candidate, scores, std::numeric_limits<double>::quiet_NaN());
    Ints numbers = emit(rule, {with_rank(boxes, 3), with_rank(candidates, 3)}).read_ints();
    std::erase(numbers, -1);
    return cast(int64s(boxes.program(), numbers), DType::kInt32);
  }

  Value boxes;
  Value scores;
  Int limit;
  double overlap;
  double least_score;
};

Value non_max_suppression(const Call& op) {
  const Suppression suppression(op);
  return suppression.kept(suppression.scores >= suppression.least_score, false, false);
}

// Here a score or an overlap that equals its threshold rules a box out.
template <bool kGivenOverlaps>
Value strict_suppression(const Call& op) {
  const Suppression suppression(op);
  return suppression.kept(suppression.scores > suppression.least_score, true, kGivenOverlaps);
}

}  // namespace

void add_boxes(Ops& ops) {
  ops.add("crop_and_resize", crop_and_resize);
  ops.add("draw_bounding_boxes", draw_bounding_boxes);
  ops.add("non_max_suppression", non_max_suppression);
  ops.add("non_max_suppression_overlaps", strict_suppression<true>);
  ops.add("non_max_suppression_v3", strict_suppression<false>);
}

}  // namespace flatrun::ops::samediff
