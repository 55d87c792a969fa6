// What the elementwise primitives compute, one element at a time. NaN passes through unless a formula says otherwise.
// The CPU's plain kernels and the GPU's both use these.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <type_traits>

#include "graph/base/host_device.h"
#include "ops/primitives/elementwise.h"
#include "ops/primitives/indexing.h"

namespace flatrun::kernels {

template <ops::UnaryOp kOp, class T>
FLATRUN_PORTABLE T apply(T x, [[maybe_unused]] T alpha, [[maybe_unused]] T beta) {
  using enum ops::UnaryOp;
  constexpr T kHalf = 0.5;
  if constexpr (kOp == kIdentity) return x;
  if constexpr (kOp == kAbs) return std::abs(x);
  if constexpr (kOp == kNegate) return -x;
  if constexpr (kOp == kSign) return x == 0 || std::isnan(x) ? x : std::copysign(T{1}, x);
  if constexpr (kOp == kFloor) return std::floor(x);
  if constexpr (kOp == kCeil) return std::ceil(x);
  if constexpr (kOp == kTruncate) return std::trunc(x);
  if constexpr (kOp == kRoundToEven) return std::nearbyint(x);
  if constexpr (kOp == kRoundAway) return std::round(x);
  if constexpr (kOp == kSqrt) return std::sqrt(x);
  if constexpr (kOp == kExp) return std::exp(x);
  if constexpr (kOp == kExpm1) return std::expm1(x);
  if constexpr (kOp == kLog) return std::log(x);
  if constexpr (kOp == kLog1p) return std::log1p(x);
  if constexpr (kOp == kErf) return std::erf(x);
  if constexpr (kOp == kErfc) return std::erfc(x);
  if constexpr (kOp == kSin) return std::sin(x);
  if constexpr (kOp == kCos) return std::cos(x);
  if constexpr (kOp == kTan) return std::tan(x);
  if constexpr (kOp == kAsin) return std::asin(x);
  if constexpr (kOp == kAcos) return std::acos(x);
  if constexpr (kOp == kAtan) return std::atan(x);
  if constexpr (kOp == kSinh) return std::sinh(x);
  if constexpr (kOp == kCosh) return std::cosh(x);
  if constexpr (kOp == kTanh) return std::tanh(x);
  if constexpr (kOp == kAsinh) return std::asinh(x);
  if constexpr (kOp == kAcosh) return std::acosh(x);
  if constexpr (kOp == kAtanh) return std::atanh(x);
  if constexpr (kOp == kSigmoid) {
    const T power = std::exp(-std::abs(x));  // exp(-x) would overflow where the result is still above 0
    return (x < 0 ? power : 1) / (1 + power);
  }
  if constexpr (kOp == kSoftplus) return (x > 0 ? x : 0) + std::log1p(std::exp(-std::abs(x)));
  if constexpr (kOp == kRelu) return x < 0 ? 0 : x;
  if constexpr (kOp == kClip) return std::min(std::max(x, alpha), beta);
  if constexpr (kOp == kLeakyRelu) return x < 0 ? alpha * x : x;
  if constexpr (kOp == kElu) return x < 0 ? alpha * std::expm1(x) : x;
  if constexpr (kOp == kGelu) return kHalf * x * std::erfc(-x / std::numbers::sqrt2_v<T>);
  if constexpr (kOp == kGeluTanh) {
    constexpr T kScale = std::numbers::sqrt2_v<T> * std::numbers::inv_sqrtpi_v<T>;
    return kHalf * x * (1 + std::tanh(kScale * (x + static_cast<T>(0.044715) * x * x * x)));
  }
  if constexpr (kOp == kSilu) return x * apply<kSigmoid>(x, alpha, beta);
  if constexpr (kOp == kHardSigmoid) return apply<kClip, T>(alpha * x + beta, 0, 1);
  if constexpr (kOp == kHardSwish) return x * apply<kHardSigmoid>(x, alpha, beta);
  if constexpr (kOp == kReplaceNan) return std::isnan(x) ? alpha : x;
  if constexpr (kOp == kAffine) return alpha * x + beta;
  if constexpr (kOp == kThresholdedRelu) return x > alpha ? x : 0;
  if constexpr (kOp == kScaledTanh) return alpha * std::tanh(beta * x);
  if constexpr (kOp == kSoftsign) return x / (1 + std::abs(x));
}

template <class T>
constexpr bool is_negative(T x) {
  if constexpr (std::is_signed_v<T>) return x < 0;
  return false;
}

// Truncated, so a negative exponent gives 0 unless the base is 1 or -1.
template <class T>
FLATRUN_PORTABLE T integer_power(T base, T exponent) {
  const bool base_is_unit = base == 1 || (is_negative(base) && base == static_cast<T>(-1));
  if (is_negative(exponent) && !base_is_unit) return 0;
  T result = 1;
  for (auto bits = static_cast<std::make_unsigned_t<T>>(exponent); bits != 0; bits /= 2) {
    if (bits % 2 == 1) result *= base;
    base *= base;
  }
  return result;
}

template <ops::BinaryOp kOp, class T>
constexpr bool kDefinedFor = std::is_floating_point_v<T> ? !ops::is_bitwise(kOp) : kOp != ops::BinaryOp::kAtan2;

template <ops::BinaryOp kOp>
constexpr bool kDivides =
    kOp == ops::BinaryOp::kDivide || kOp == ops::BinaryOp::kTruncMod || kOp == ops::BinaryOp::kFloorMod;

// The caller rules out an integer divisor of 0.
template <ops::BinaryOp kOp, class T>
FLATRUN_PORTABLE std::conditional_t<ops::is_comparison(kOp), bool, T> apply(T a, T b) {
  using enum ops::BinaryOp;
  constexpr bool kFloat = std::is_floating_point_v<T>;
  if constexpr (kDivides<kOp> && !kFloat && std::is_signed_v<T>) {
    if (b == -1) return kOp == kDivide ? -a : 0;  // the hardware traps on the lowest value / -1
  }
  if constexpr (kOp == kAdd) return a + b;
  if constexpr (kOp == kSubtract) return a - b;
  if constexpr (kOp == kMultiply) return a * b;
  if constexpr (kOp == kDivide) return a / b;
  if constexpr (kOp == kMaximum) return a < b || std::isnan(b) ? b : a;
  if constexpr (kOp == kMinimum) return b < a || std::isnan(b) ? b : a;
  if constexpr (kOp == kPower && kFloat) return std::pow(a, b);
  if constexpr (kOp == kPower && !kFloat) return integer_power(a, b);
  if constexpr (kOp == kTruncMod && kFloat) return std::fmod(a, b);
  if constexpr (kOp == kTruncMod && !kFloat) return a % b;
  if constexpr (kOp == kFloorMod) {
    const T remainder = apply<kTruncMod>(a, b);
    if (remainder == 0) return static_cast<T>(std::copysign(0.0, static_cast<double>(b)));
    return is_negative(remainder) != is_negative(b) ? remainder + b : remainder;
  }
  if constexpr (kOp == kAtan2) return std::atan2(a, b);
  if constexpr (kOp == kAnd) return a & b;
  if constexpr (kOp == kOr) return a | b;
  if constexpr (kOp == kXor) return a ^ b;
  if constexpr (kOp == kShiftLeft || kOp == kShiftRight) {
    // A count outside the width shifts every bit out.
    if (static_cast<std::make_unsigned_t<T>>(b) >= 8 * sizeof(T)) return kOp == kShiftRight && is_negative(a) ? -1 : 0;
    return kOp == kShiftLeft ? a << b : a >> b;
  }
  if constexpr (kOp == kEqual) return a == b;
  if constexpr (kOp == kNotEqual) return a != b;
  if constexpr (kOp == kLess) return a < b;
  if constexpr (kOp == kLessEqual) return a <= b;
}

// Both call f.operator()<kOp>() for an op that is known only while running.
#define FLATRUN_CASE(name) \
  case Op::k##name:        \
    return f.template operator()<Op::k##name>();

template <class F>
FLATRUN_PORTABLE void visit(ops::UnaryOp op, const F& f) {
  using Op = ops::UnaryOp;
  switch (op) { FLATRUN_UNARY_OPS(FLATRUN_CASE) }
}

template <class F>
FLATRUN_PORTABLE void visit(ops::BinaryOp op, const F& f) {
  using Op = ops::BinaryOp;
  switch (op) { FLATRUN_BINARY_OPS(FLATRUN_CASE) }
}

#undef FLATRUN_CASE

// What reductions and scans add up in.
template <class T>
using Accumulator = std::conditional_t<std::is_floating_point_v<T>, double, T>;

template <ops::BinaryOp kOp, class T>
constexpr T neutral() {
  using Limits = std::numeric_limits<T>;
  if constexpr (kOp == ops::BinaryOp::kMaximum) return Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  if constexpr (kOp == ops::BinaryOp::kMinimum) return Limits::has_infinity ? Limits::infinity() : Limits::max();
  return kOp == ops::BinaryOp::kMultiply ? 1 : 0;
}

// A step of max pooling, which starts from NaN: any number beats that.
template <class T>
FLATRUN_PORTABLE T larger_number(T best, T x) {
  return x > best || std::isnan(best) ? x : best;
}

// The position along an axis that an index stands for, or -1 if there is none.
constexpr Int resolve_index(Int index, Int extent, ops::Negatives negatives) {
  const Int position = index < 0 && negatives == ops::Negatives::kWrap ? index + extent : index;
  return position < 0 || position >= extent ? -1 : position;
}

}  // namespace flatrun::kernels
