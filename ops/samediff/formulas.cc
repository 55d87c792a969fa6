#include "ops/samediff/formulas.h"

#include <limits>
#include <numbers>

#include "ops/samediff/groups.h"

namespace flatrun::ops::samediff {
namespace {

constexpr double kSeluScale = 1.0507009873554805;
constexpr double kSeluAlpha = 1.6732632423543772;

// SameDiff has these as float32, whatever the dtype of the data.
constexpr double kHardSigmoidSlope = 0.2F;
constexpr double kRationalScale = 1.7159F;
constexpr double kRationalQuartic = 1.41645F;

// tanh(u) is about 1 - 1 / this, for u >= 0.
Value rational_denominator(Value u) { return 1 + u + square(u) + kRationalQuartic * square(square(u)); }

Value position_of_extreme(Value x, const Ints& axes, bool of_largest) {
  const Ints searched = normalize_axes(axes, x.rank());
  if (searched.size() == 1) return emit(ArgExtreme{searched[0], of_largest}, {x});
  const Ints kept = other_axes(searched, x.rank());
  const Value rows = Groups(x, searched).rows_of(x);
  return unsqueeze(reshape(emit(ArgExtreme{1, of_largest}, {rows}), pick(x.shape(), kept)), searched);
}

}  // namespace

Value sigmoid_slope(Value x) { return sigmoid(x) * sigmoid(-x); }

Value tanh_slope(Value x) { return 1 - square(tanh(x)); }

Value hard_sigmoid(Value x) { return unary(UnaryOp::kHardSigmoid, x, kHardSigmoidSlope, 0.5); }

Value hard_sigmoid_slope(Value x) { return kHardSigmoidSlope * indicator(abs(x) <= 2.5, x); }

Value hard_tanh(Value x) { return clip(x, -1, 1); }

Value hard_tanh_slope(Value x) { return indicator(abs(x) <= 1, x); }

Value rational_tanh(Value x) { return kRationalScale * sign(x) * (1 - 1 / rational_denominator(abs(x) * (2.0 / 3))); }

Value rational_tanh_slope(Value x) {
  const Value u = abs(x) * (2.0 / 3);
  return kRationalScale * 2 / 3 * (1 + 2 * u + 4 * kRationalQuartic * cube(u)) / square(rational_denominator(u));
}

Value rectified_tanh(Value x) { return relu(tanh(x)); }

Value rectified_tanh_slope(Value x) { return where(x > 0, tanh_slope(x), 0); }

Value selu(Value x) { return kSeluScale * unary(UnaryOp::kElu, x, kSeluAlpha); }

Value selu_slope(Value x) { return where(x > 0, kSeluScale, kSeluScale * kSeluAlpha * exp(x)); }

Value softsign(Value x) { return unary(UnaryOp::kSoftsign, x); }

Value softsign_slope(Value x) { return 1 / square(1 + abs(x)); }

Value cube_slope(Value x) { return 3 * square(x); }

Value power_slope(Value x, Value y) { return where(equal(y, 0), 0, y * pow(x, y - 1)); }

Value divide_or_zero(Value x, Value y) {
  const Value is_zero = equal(y, 0);
  return where(is_zero, 0, x / where(is_zero, 1, y));  // an integer divisor of 0 would fail the run
}

Value reversed_remainder(Value x, Value y) { return binary(BinaryOp::kTruncMod, truncate(y), truncate(x)); }

Value bitwise(BinaryOp op, Value x, Value y) {
  if (!is_float(x.dtype())) return binary(op, x, y);
  return cast(binary(op, cast(x, DType::kInt64), cast(y, DType::kInt64)), x.dtype());
}

Value log_poisson(Value count, Value log_rate, bool full) {
  const Value loss = exp(log_rate) - count * log_rate;
  if (!full) return loss;
  return loss + where(equal(count, 0), 0, count * log(count) - count + 0.5 * log(2 * std::numbers::pi * count));
}

// The outer maximum is for a group with no elements.
Value norm_max(Value x, const Ints& axes) { return maximum(largest(abs(x), axes), 0); }

Value norm_p(Value x, const Ints& axes, double exponent) {
  require(exponent > 0, "the exponent of a norm must be positive, found {}", exponent);
  // Scaled to at most 1, since high powers overflow long before the norm does.
  const Value peak = norm_max(x, axes);
  const Value scale = where((peak > 0) & is_finite(peak), peak, 1);
  return scale * pow(sum(pow(abs(x) / scale, exponent), axes), 1 / exponent);
}

Int degrees_of_freedom(Value x, const Ints& axes, bool corrected) {
  const Int count = reduced_count(x, axes);
  return corrected && count > 1 ? count - 1 : count;
}

Value variance(Value x, const Ints& axes, bool corrected) {
  return sum_of_squares(x - mean(x, axes), axes) / degrees_of_freedom(x, axes, corrected);
}

Value position_of_largest(Value x, const Ints& axes) { return position_of_extreme(x, axes, true); }

Value position_of_smallest(Value x, const Ints& axes) { return position_of_extreme(x, axes, false); }

double largest_finite(DType dtype) {
  if (dtype == DType::kFloat16) return 0x1.ffcp15;
  if (dtype == DType::kBFloat16) return 0x1.fep127;
  return dtype == DType::kFloat32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
}

bool means_all_axes(const Ints& axes) { return axes == Ints{std::numeric_limits<std::int32_t>::max()}; }

}  // namespace flatrun::ops::samediff
