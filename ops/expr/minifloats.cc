#include "ops/expr/minifloats.h"

#include <cmath>
#include <limits>

#include "ops/expr/bits.h"
#include "ops/expr/expr.h"

namespace flatrun::ops {
namespace {

using enum Minifloat::Specials;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

int sign_bit(const Minifloat& format) { return 1 << (format.exponent_bits + format.mantissa_bits); }

float value_of(const Minifloat& format, int code) {
  const int magnitude = code % sign_bit(format);
  const int one = 1 << format.mantissa_bits;
  const int exponent = magnitude / one;
  const int mantissa = magnitude % one;
  const float sign = code == magnitude ? 1 : -1;
  if (format.specials == kMinusZeroIsNan && code == sign_bit(format)) return kNan;
  if (format.specials == kLargestIsNan && magnitude == sign_bit(format) - 1) return kNan;
  if (format.specials == kIeee && magnitude >= sign_bit(format) - one) return mantissa == 0 ? sign * kInfinity : kNan;
  const auto significand = static_cast<float>(exponent == 0 ? mantissa : one + mantissa);
  return sign * std::ldexp(significand, std::max(exponent, 1) - format.bias - format.mantissa_bits);
}

float largest_finite(const Minifloat& format) {
  int code = sign_bit(format) - 1;
  while (!std::isfinite(value_of(format, code))) --code;
  return value_of(format, code);
}

// The largest power of two that is not above |x|: its exponent field alone.
Value binade_of(Value x) { return reinterpret(reinterpret(x, {DType::kInt32, x.shape()}) & 0x7F800000, x.type()); }

}  // namespace

Tensor Minifloat::values() const {
  Tensor table(DType::kFloat32, {Int{2} * sign_bit(*this)});
  for (int code = 0; float& value : table.values<float>()) value = value_of(*this, code++);
  return table;
}

Value round_to(const Minifloat& format, Value x, bool saturate) {
  const double largest = largest_finite(format);
  saturate |= format.specials == kNone;
  x = cast(x, DType::kFloat32);
  if (saturate) x = clip(x, -largest, largest);
  const Value step = clip(binade_of(x), std::ldexp(1, 1 - format.bias), largest) * std::ldexp(1, -format.mantissa_bits);
  Value y = unary(UnaryOp::kRoundToEven, x / step) * step;
  if (format.specials == kMinusZeroIsNan) y = y + 0;  // which makes -0 into 0
  if (format.specials == kNone) return unary(UnaryOp::kReplaceNan, y, largest);
  return saturate ? y : where(abs(y) > largest, y * (format.specials == kIeee ? kInfinity : kNan), y);
}

}  // namespace flatrun::ops
