#include <array>

#include "ops/expr/widening.h"
#include "ops/samediff/call.h"

namespace flatrun::ops::samediff {
namespace {

using Channels = std::array<Value, 3>;
using Mixture = std::array<double, 3>;

// The first integer argument is the axis of the channels.
Channels read_channels(const Call& op) {
  const Value x = op.input(0);
  const Int axis = op.int_arg(0, -1);
  require(x.extent(axis) == 3, "axis {} of {} must have 3 channels", axis, x.shape());
  const Values parts = split_evenly(at_least_float32(x), axis, 3);
  return {parts[0], parts[1], parts[2]};
}

Value write_channels(const Call& op, const Channels& channels) {
  require_float(op.input(0).type());
  return cast(concat({channels.begin(), channels.end()}, op.int_arg(0, -1)), op.input(0).dtype());
}

Value mixed(const Channels& channels, const Mixture& shares) {
  return channels[0] * shares[0] + channels[1] * shares[1] + channels[2] * shares[2];
}

Value remix(const Call& op, const Mixture& first, const Mixture& second, const Mixture& third) {
  const Channels channels = read_channels(op);
  return write_channels(op, {mixed(channels, first), mixed(channels, second), mixed(channels, third)});
}

constexpr Mixture kLuma{0.299, 0.587, 0.114};

Value rgb_to_yuv(const Call& op) {
  return remix(op, kLuma, {-0.14714119, -0.2888691, 0.43601035}, {0.61497538, -0.51496512, -0.10001026});
}

Value yuv_to_rgb(const Call& op) {
  return remix(op, {1, 0, 1.13988303}, {1, -0.394642334, -0.58062185}, {1, 2.03206185, 0});
}

Value rgb_to_yiq(const Call& op) {
  return remix(op, kLuma, {0.59590059, -0.27455667, -0.32134392}, {0.2115, -0.52273617, 0.31119955});
}

Value yiq_to_rgb(const Call& op) {
  return remix(op, {1, 0.95598634, 0.6208248}, {1, -0.27201283, -0.64720424}, {1, -1.10674021, 1.70423049});
}

Value rgb_to_gray(const Call& op) {
  return cast(mixed(read_channels(op), {0.2989F, 0.5870F, 0.1140F}), op.input(0).dtype());
}

Channels to_hsv(const Channels& rgb) {
  const auto& [r, g, b] = rgb;
  const Value value = maximum(maximum(r, g), b);
  const Value chroma = value - minimum(minimum(r, g), b);
  const Value near_red = (g - b) / chroma + 6 * cast(g < b, r.dtype());
  const Value sixths =
      where(equal(value, r), near_red, where(equal(value, g), (b - r) / chroma + 2, (r - g) / chroma + 4));
  return {where(equal(chroma, 0), 0, sixths / 6), where(equal(value, 0), 0, chroma / value), value};
}

// Each channel falls short of the value by a share of the chroma. A hue outside [0, 1] does not wrap around.
Channels to_rgb(const Channels& hsv) {
  const auto& [hue, saturation, value] = hsv;
  const Value sixths = 6 * hue;
  const Value chroma = value * saturation;
  return {value - chroma * clip(minimum(sixths - 1, 5 - sixths), 0, 1),
          value - chroma * clip(maximum(1 - sixths, sixths - 3), 0, 1),
          value - chroma * where((sixths >= 0) & (sixths < 5), clip(3 - sixths, 0, 1), sixths - 5)};
}

// The second input or else the first float argument, as a scalar like `x`.
Value read_amount(const Call& op, Value x) {
  if (!op.has_input(1)) return scalar_like(x, op.float_arg(0));
  return cast(one_number(op.input(1), "the second input"), x.dtype());
}

Value adjust_hue(const Call& op) {
  const auto [hue, saturation, value] = to_hsv(read_channels(op));
  const Value turned = hue + read_amount(op, hue);
  return write_channels(op, to_rgb({turned - floor(turned), saturation, value}));
}

Value adjust_saturation(const Call& op) {
  const auto [hue, saturation, value] = to_hsv(read_channels(op));
  return write_channels(op, to_rgb({hue, clip(saturation * read_amount(op, hue), 0, 1), value}));
}

// Scales the distance from each channel's mean, which is taken over each image or over all.
Value adjust_contrast(const Call& op, bool by_image) {
  require_float(op.input(0).type());
  const Value x = at_least_float32(op.input(0));
  require(x.rank() >= 3, "the input must have rank 3 or more, found {}", x.shape());
  const Value centre = mean(x, axis_range(by_image ? x.rank() - 3 : 0, x.rank() - 1));
  return cast((x - centre) * read_amount(op, x) + centre, op.input(0).dtype());
}

}  // namespace

void add_colors(Ops& ops) {
  ops.add("adjust_contrast", [](const Call& op) { return adjust_contrast(op, false); });
  ops.add("adjust_contrast_v2", [](const Call& op) { return adjust_contrast(op, true); });
  ops.add("adjust_hue", adjust_hue);
  ops.add("adjust_saturation", adjust_saturation);
  ops.add("hsv_to_rgb", [](const Call& op) { return write_channels(op, to_rgb(read_channels(op))); });
  ops.add("rgb_to_grs", rgb_to_gray);
  ops.add("rgb_to_hsv", [](const Call& op) { return write_channels(op, to_hsv(read_channels(op))); });
  ops.add("rgb_to_yiq", rgb_to_yiq);
  ops.add("rgb_to_yuv", rgb_to_yuv);
  ops.add("yiq_to_rgb", yiq_to_rgb);
  ops.add("yuv_to_rgb", yuv_to_rgb);
}

}  // namespace flatrun::ops::samediff
