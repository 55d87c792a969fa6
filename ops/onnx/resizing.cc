#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "ops/expr/interpolation.h"
#include "ops/expr/widening.h"
#include "ops/onnx/operands.h"

namespace flatrun::ops::onnx {
namespace {

// Up to here, float32 holds every position and half position.
constexpr Int kLongestInFloat32 = 1 << 22;

// Two whole numbers, so that a position exactly on a cell, or between two, is computed as such.
struct Ratio {
  double numerator = 1;
  double denominator = 1;

  double value() const { return numerator / denominator; }
};

// The simple fraction that a float32 stands for, as 0.6 does for 3 / 5: the first of its convergents that rounds to it.
Ratio ratio_of(double scale) {
  Ratio before{0, 1};
  Ratio ratio{1, 0};
  for (Ratio rest{scale, 1};; rest = {rest.denominator, std::fmod(rest.numerator, rest.denominator)}) {
    const double whole = std::floor(rest.value());
    before = std::exchange(
        ratio, {whole * ratio.numerator + before.numerator, whole * ratio.denominator + before.denominator});
    if (static_cast<float>(ratio.value()) == static_cast<float>(scale) || whole == rest.value()) return ratio;
  }
}

// How one axis is resized.
struct Stretch {
  Int axis = 0;
  Int from = 0;
  Int to = 0;
  Ratio scale;  // may differ from to / from, since `to` is rounded
  Value start;  // with `end`, the part that is cropped, as fractions of the axis
  Value end;

  bool crops() const { return start && (start.known_scalar() != 0 || end.known_scalar() != 1); }
  bool changes_nothing() const { return from == to && scale.value() == 1 && !crops(); }
};
using Stretches = std::vector<Stretch>;

// The defaults are the meaning up to opset 10.
struct Method {
  std::string mode;
  std::string coordinates = "asymmetric";
  std::string rounding;  // empty: down when enlarging, up when shrinking
  double cubic_slope = 0;
  bool antialias = false;
  bool exclude_outside = false;
  double extrapolation = 0;
};

Stretches by_scales(Value x, const Ints& axes, const std::vector<double>& scales) {
  require(scales.size() == axes.size(), "expected {} scales, found {}", axes.size(), scales.size());
  Stretches stretches;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Int from = x.extent(axes[i]);
    const double exact = scales[i] * static_cast<double>(from);
    require(scales[i] > 0 && exact < 0x1p60, "an axis of size {} cannot be scaled by {}", from, scales[i]);
    // The scale was rounded to float32, so 0.7 times 10 must be too.
    const double extent = exact < kLongestInFloat32 ? static_cast<float>(exact) : exact;
    stretches.push_back({x.axis(axes[i]), from, static_cast<Int>(extent), ratio_of(scales[i])});
  }
  return stretches;
}

void require_sizes(const Ints& sizes, const Ints& axes) {
  require(sizes.size() == axes.size(), "expected {} sizes, found {}", axes.size(), sizes);
  element_count(sizes);  // refuses negative and overflowing ones
}

Stretches by_sizes(Value x, const Ints& axes, const Ints& sizes, const std::string& policy) {
  require_sizes(sizes, axes);
  Stretches stretches;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Int from = x.extent(axes[i]);
    const Ratio scale = from == 0 ? Ratio() : Ratio{static_cast<double>(sizes[i]), static_cast<double>(from)};
    stretches.push_back({x.axis(axes[i]), from, sizes[i], scale});
  }
  if (policy == "stretch") return stretches;
  require(policy == "not_larger" || policy == "not_smaller",
          "keep_aspect_ratio_policy must be stretch, not_larger or not_smaller, found '{}'", policy);
  const auto [least, greatest] =
      std::ranges::minmax(stretches | std::views::transform(&Stretch::scale), {}, &Ratio::value);
  for (Stretch& stretch : stretches) {
    stretch.scale = policy == "not_larger" ? least : greatest;
    const double extent = static_cast<double>(stretch.from) * stretch.scale.numerator / stretch.scale.denominator;
    stretch.to = std::llround(std::min(extent, 0x1p62));
  }
  return stretches;
}

// Where in the input each cell of the result lies.
Value source_positions(Program& program, const std::string& coordinates, const Stretch& stretch, DType dtype) {
  const auto from = static_cast<double>(stretch.from);
  const auto to = static_cast<double>(stretch.to);
  const Value i = cast(iota(program, stretch.to), dtype);
  // float32 cannot hold the product, and divides by the rounded scale as ONNX Runtime does.
  const auto unscaled = [&](Value x) {
    const Ratio& scale = stretch.scale;
    return dtype == DType::kFloat32 ? x / scale.value() : x * scale.denominator / scale.numerator;
  };
  if (coordinates == "asymmetric") return unscaled(i);
  if (coordinates == "tf_half_pixel_for_nn") return unscaled(i + 0.5);
  if (coordinates == "half_pixel") return unscaled(i + 0.5) - 0.5;
  if (coordinates == "pytorch_half_pixel") return to == 1 ? i : unscaled(i + 0.5) - 0.5;
  if (coordinates == "half_pixel_symmetric") return unscaled(i + (1 - to) / 2) + (from - 1) / 2;
  if (coordinates == "align_corners") return to == 1 ? i : i * (from - 1) / (to - 1);
  require(coordinates == "tf_crop_and_resize", "unknown coordinate_transformation_mode '{}'", coordinates);
  const Value start = cast(stretch.start, dtype);
  const Value end = cast(stretch.end, dtype);
  return to == 1 ? (start + end) * 0.5 * (from - 1) : start * (from - 1) + i * (end - start) * (from - 1) / (to - 1);
}

Value rounded(Value positions, const std::string& rounding, double scale) {
  if (rounding == "floor" || (rounding.empty() && scale >= 1)) return floor(positions);
  if (rounding == "ceil" || rounding.empty()) return unary(UnaryOp::kCeil, positions);
  if (rounding == "round_prefer_floor") return unary(UnaryOp::kCeil, positions - 0.5);
  require(rounding == "round_prefer_ceil",
          "nearest_mode must be round_prefer_floor, round_prefer_ceil, floor or ceil, found '{}'", rounding);
  return floor(positions + 0.5);
}

Taps taps_at(Value positions, const Method& method, const Stretch& stretch) {
  if (method.mode == "nearest") return single_taps(rounded(positions, method.rounding, stretch.scale.value()));
  const Filter filter = method.mode == "linear" ? linear_filter() : cubic_filter(method.cubic_slope);
  const double widening = method.antialias ? std::max(1 / stretch.scale.value(), 1.0) : 1;
  const Taps taps = filter_taps(positions, filter, widening);
  if (method.exclude_outside) return normalized_inside(taps, stretch.from);
  return widening > 1 ? normalized(taps) : taps;
}

// Picking the nearest cell turns the least error into a whole cell. But a roi is itself only as exact as float32.
DType position_dtype(Value x, const Method& method, const Stretch& stretch) {
  const bool is_exact = method.mode == "nearest" ? !stretch.crops() : x.dtype() == DType::kFloat64;
  return is_exact || std::max(stretch.from, stretch.to) > kLongestInFloat32 ? DType::kFloat64 : DType::kFloat32;
}

// `shift` is how far the axes have moved in x.
Value stretch_axes(Value x, const Method& method, const Stretches& stretches, Int shift) {
  Value outside;
  // Along an outer axis, whole rows are moved. So that comes last, when enlarging has made more to do.
  for (const Stretch& stretch : std::views::reverse(stretches)) {
    const Value positions =
        source_positions(x.program(), method.coordinates, stretch, position_dtype(x, method, stretch));
    x = resample(x, stretch.axis + shift, taps_at(positions, method, stretch));
    if (!stretch.crops()) continue;
    const Value beyond = along_axis((positions < 0) | (positions > stretch.from - 1), stretch.axis + shift, x.rank());
    outside = outside ? outside | beyond : beyond;
  }
  return outside ? where(outside, method.extrapolation, x) : x;
}

Value resized(Value x, const Method& method, Stretches stretches) {
  require(method.mode == "nearest" || method.mode == "linear" || method.mode == "cubic",
          "the mode must be nearest, linear or cubic, found '{}'", method.mode);
  Shape shape = x.shape();
  for (const Stretch& stretch : stretches) shape[stretch.axis] = stretch.to;
  if (element_count(shape) == 0) return full(x.program(), {x.dtype(), shape}, 0);
  std::erase_if(stretches, std::mem_fn(&Stretch::changes_nothing));
  std::ranges::sort(stretches, {}, &Stretch::axis);
  if (method.mode == "nearest" || stretches.empty()) return stretch_axes(x, method, stretches, 0);

  const Value wide = is_integer(x.dtype()) && size_of(x.dtype()) >= 4 ? cast(x, DType::kFloat64) : at_least_float32(x);
  const bool is_image = stretches[0].axis >= 2;
  const Value y = is_image ? to_channels_first(stretch_axes(to_channels_last(wide), method, stretches, -1))
                           : stretch_axes(wide, method, stretches, 0);
  return cast(is_float(x.dtype()) ? y : unary(UnaryOp::kRoundToEven, y), x.dtype());
}

Value upsample(const Call& op) {
  const Value x = op.input(0);
  require(op.opset() >= 9 || has_attr(op, "scales"), "the attribute 'scales' is missing");
  const std::vector<double> scales = op.opset() < 9 ? floats_attr(op, "scales") : op.input(1).read_floats();
  return resized(x, {op.string_attr("mode", "nearest")}, by_scales(x, all_axes(x), scales));
}

Value resize(const Call& op) {
  if (op.opset() < 11) return upsample(op);
  const Value x = op.input(0);
  const Method method{op.string_attr("mode", "nearest"),
                      op.string_attr("coordinate_transformation_mode", "half_pixel"),
                      op.string_attr("nearest_mode", "round_prefer_floor"),
                      op.float_attr("cubic_coeff_a", -0.75),
                      op.flag("antialias"),
                      op.flag("exclude_outside"),
                      op.float_attr("extrapolation_value", 0)};
  const Ints axes = op.ints_attr("axes", all_axes(x));
  require_distinct(axes, x.rank());
  const std::string policy = op.string_attr("keep_aspect_ratio_policy", "stretch");
  require(has_elements(op, 2) != has_elements(op, 3), "expected either scales or sizes");
  Stretches stretches = has_elements(op, 2) ? by_scales(x, axes, op.input(2).read_floats())
                                            : by_sizes(x, axes, op.input(3).read_ints(), policy);
  if (method.coordinates == "tf_crop_and_resize") {
    const Int count = std::ssize(axes);
    require(op.has_input(1) && op.input(1).shape() == Shape{2 * count}, "the roi must have {} entries", 2 * count);
    for (Int i = 0; i < count; ++i) {
      stretches[i].start = slice(op.input(1), 0, i, 1);
      stretches[i].end = slice(op.input(1), 0, count + i, 1);
    }
  }
  return resized(x, method, stretches);
}

// An odd cell is cut off or added at the end.
Value center_crop_pad(const Call& op) {
  const Value x = op.input(0);
  const Ints sizes = op.input(1).read_ints();
  const Ints axes = op.ints_attr("axes", all_axes(x));
  require_distinct(axes, x.rank());
  require_sizes(sizes, axes);
  std::vector<Range> kept = whole_ranges(x);
  Ints before(x.rank(), 0);
  Ints after(x.rank(), 0);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Int axis = x.axis(axes[i]);
    const Int count = std::min(sizes[i], x.extent(axis));
    kept[axis] = {(x.extent(axis) - count) / 2, count};
    before[axis] = (sizes[i] - count) / 2;
    after[axis] = sizes[i] - count - before[axis];
  }
  return pad(slice(x, kept), before, after, scalar_like(x, 0));
}

}  // namespace

void add_resizing(Ops& ops) {
  ops.add("CenterCropPad", center_crop_pad);
  ops.add("Resize", resize);
  ops.add("Upsample", upsample);
}

}  // namespace flatrun::ops::onnx
