// Images are [batch, height, width, channels], or one without the batch axis. Positions are float32 for every dtype.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "ops/expr/interpolation.h"
#include "ops/expr/widening.h"
#include "ops/samediff/call.h"

namespace flatrun::ops::samediff {
namespace {

// What of the result coincides with the image: its first cell, the centres of its end cells, or its outer edges.
enum class Alignment : std::uint8_t { kStart, kCorners, kHalfPixel };

// How one axis is resized.
struct Stretch {
  Stretch(Program& program, Int extent, Int count, Alignment aligned)
      : from(extent), alignment(aligned), numbers(cast(iota(program, count), DType::kFloat32)) {
    const Int gap = alignment == Alignment::kCorners && count > 1 && from > 1 ? 1 : 0;
    scale = static_cast<float>(from - gap) / static_cast<float>(count - gap);
  }

  // Where in the image each cell of the result lies.
  Value positions() const {
    if (alignment == Alignment::kHalfPixel) return (numbers + 0.5) * scale - 0.5;
    return numbers * scale;
  }

  Int from;
  Alignment alignment;
  Value numbers;  // of the result's cells
  float scale;
};

using Method = std::function<Taps(const Stretch&)>;

Taps nearest(const Stretch& stretch) {
  const double offset = stretch.alignment == Alignment::kHalfPixel ? 0.5 : 0;
  const UnaryOp rounding = stretch.alignment == Alignment::kCorners ? UnaryOp::kRoundAway : UnaryOp::kFloor;
  return single_taps(unary(rounding, (stretch.numbers + offset) * stretch.scale));
}

Taps bilinear(const Stretch& stretch) { return filter_taps(stretch.positions(), linear_filter()); }

// TensorFlow looks its weights up in a table, so positions are rounded to that table's steps.
Taps bicubic(const Stretch& stretch) {
  constexpr int kSteps = 1024;
  const Value positions = unary(UnaryOp::kRoundToEven, stretch.positions() * kSteps) / kSteps;
  if (stretch.alignment != Alignment::kHalfPixel) return filter_taps(positions, cubic_filter(-0.75));
  return normalized_inside(filter_taps(positions, cubic_filter(-0.5)), stretch.from);
}

// Each cell counts by how much of it is covered.
Taps area(const Stretch& stretch) {
  const Value start = stretch.numbers * stretch.scale;
  const Value end = (stretch.numbers + 1) * stretch.scale;
  const Value steps = iota(start.program(), static_cast<Int>(std::ceil(stretch.scale)) + 1);
  const Value cells = cast(start, DType::kInt64) + unsqueeze(steps, {1});
  const Value edges = cast(cells, DType::kFloat32);
  return {cells, relu(minimum(end, edges + 1) - maximum(start, edges)) / stretch.scale};
}

Method filtered(const Filter& filter, bool antialias) {
  return [=](const Stretch& stretch) {
    const double widening = antialias ? std::max(stretch.scale, 1.F) : 1;
    return normalized_inside(filter_taps(stretch.positions(), filter, widening), stretch.from);
  };
}

Filter gaussian_filter() {
  return {1.5, [](Value d) { return where(d < 1.5, exp(-2 * square(d)), 0); }};
}

Filter lanczos_filter(double radius) {
  return {radius, [radius](Value d) {
            const Value angle = d * std::numbers::pi;
            const Value waves = radius * unary(UnaryOp::kSin, angle) * unary(UnaryOp::kSin, angle / radius);
            return where(d <= 0.001, 1, where(d < radius, waves / square(angle), 0));
          }};
}

Filter mitchell_filter() {
  return {2, [](Value d) {
            const Value inner = (7.0 / 6 * d - 2) * square(d) + 8.0 / 9;
            const Value outer = ((-7.0 / 18 * d + 2) * d - 10.0 / 3) * d + 16.0 / 9;
            return where(d < 1, inner, where(d < 2, outer, 0));
          }};
}

Value resized(Value image, const Ints& size, Alignment alignment, const Method& method) {
  for (const Int axis : {-2, -3}) {
    image = resample(image, axis, method({image.program(), image.extent(axis), size[axis + 3], alignment}));
  }
  return image;
}

// From the second input or the first two integer arguments. Keeping the aspect ratio replaces the width.
Ints read_size(const Call& op, bool keep_aspect = false) {
  const Value image = op.input(0);
  require(image.rank() == 3 || image.rank() == 4, "the image must have rank 3 or 4, found {}", image.shape());
  require(image.extent(-3) > 0 && image.extent(-2) > 0, "an image of {} has no pixels", image.shape());
  Ints size = op.has_input(1) ? op.input(1).read_ints() : op.int_args(0, 2);
  require(size.size() == 2 && size[0] > 0 && size[1] > 0, "the size must be two numbers above 0, found {}", size);
  if (keep_aspect) {
    const double aspect = static_cast<double>(image.extent(-3)) / static_cast<double>(image.extent(-2));
    size[1] = static_cast<Int>(std::min(std::ceil(static_cast<double>(size[0]) / aspect), 0x1p62));
  }
  return size;
}

Alignment read_corners(const Call& op) { return op.bool_arg(0, false) ? Alignment::kCorners : Alignment::kStart; }

Alignment read_alignment(const Call& op) {
  if (!op.bool_arg(1, false)) return read_corners(op);
  require(!op.bool_arg(0, false), "align_corners and half_pixel_centers cannot both be set");
  return Alignment::kHalfPixel;
}

Value float32_image(const Call& op) { return cast(op.input(0), DType::kFloat32); }

Value resize_bilinear(const Call& op) {
  const Value x = to_float(op.input(0));
  return cast(resized(at_least_float32(x), read_size(op), read_alignment(op), bilinear), x.dtype());
}

Value resize_images(const Call& op) {
  const Int method = op.has_input(2) ? op.input(2).read_int() : op.int_arg(op.has_input(1) ? 0 : 2, 0);
  require(method >= 0 && method <= 3, "the method must be from 0 to 3, found {}", method);
  return resized(float32_image(op), read_size(op, op.bool_arg(1, false)), read_corners(op),
                 std::array{bilinear, nearest, bicubic, area}[method]);
}

Value image_resize(const Call& op) {
  enum Kind : std::uint8_t { kBilinear, kNearest, kBicubic, kArea, kGaussian, kLanczos3, kLanczos5, kMitchell };
  const Int kind = op.int_arg(0, kBilinear);
  require(kind >= kBilinear && kind <= kMitchell, "the method must be from 0 to 7, found {}", kind);
  require(op.has_input(1), "the size is missing");
  const Ints size = read_size(op, op.bool_arg(0, false));
  const bool antialias = op.bool_arg(1, false);
  if (kind == kNearest) return resized(op.input(0), size, Alignment::kHalfPixel, nearest);
  if (kind == kArea) return resized(float32_image(op), size, Alignment::kStart, area);
  if (kind == kBicubic && !antialias) return resized(float32_image(op), size, Alignment::kHalfPixel, bicubic);
  Filter filter = linear_filter();
  if (kind == kBicubic) filter = cubic_filter(-0.5);
  if (kind == kGaussian) filter = gaussian_filter();
  if (kind == kLanczos3 || kind == kLanczos5) filter = lanczos_filter(kind == kLanczos3 ? 3 : 5);
  if (kind == kMitchell) filter = mitchell_filter();
  return resized(float32_image(op), size, Alignment::kHalfPixel, filtered(filter, antialias));
}

}  // namespace

void add_resizing(Ops& ops) {
  ops.add("image_resize", image_resize);
  ops.add("resize_area",
          [](const Call& op) { return resized(float32_image(op), read_size(op), read_corners(op), area); });
  ops.add("resize_bicubic",
          [](const Call& op) { return resized(float32_image(op), read_size(op), read_alignment(op), bicubic); });
  ops.add("resize_bilinear", resize_bilinear);
  ops.add("resize_images", resize_images);
  ops.add("resize_nearest_neighbor",
          [](const Call& op) { return resized(op.input(0), read_size(op), read_alignment(op), nearest); });
}

}  // namespace flatrun::ops::samediff
