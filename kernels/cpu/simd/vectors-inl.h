// Loops over vectors, and functions of them that are right for every float, infinities and NaN included.

// Highway's guard for a header that is included once for each instruction set.
#if defined(FLATRUN_SIMD_VECTORS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FLATRUN_SIMD_VECTORS_INL_H_
#undef FLATRUN_SIMD_VECTORS_INL_H_
#else
#define FLATRUN_SIMD_VECTORS_INL_H_
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <limits>
#include <numbers>

#include "graph/tensor/shape.h"
#include "kernels/cpu/loops/pacing.h"

HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::ScalableTag<float>;
using Vector = hn::Vec<Tag>;
inline constexpr Tag kTag;
inline constexpr Int kWidth = hn::MaxLanes(kTag);
inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

// std::array's members would lack the target's attributes. They stay in registers only if their loops are unrolled.
template <Int kCount>
using Vectors = Vector[kCount];  // NOLINT(*-avoid-c-arrays)
#define FLATRUN_FULLY_UNROLL _Pragma("GCC unroll 36")

HWY_INLINE Vector splat(float x) { return hn::Set(kTag, x); }

// Access to a whole vector, or to the first `count` lanes of one, whose other lanes load as `rest`.
// `keep` zeroes those other lanes.
struct Whole {
  HWY_INLINE static Vector load(const float* from, float /*rest*/ = 0) { return hn::LoadU(kTag, from); }
  HWY_INLINE static void store(Vector x, float* to) { hn::StoreU(x, kTag, to); }
  HWY_INLINE static Vector keep(Vector x) { return x; }
};
struct Part {
  HWY_INLINE Vector load(const float* from, float rest = 0) const {
    return hn::LoadNOr(splat(rest), kTag, from, count);
  }
  HWY_INLINE void store(Vector x, float* to) const { hn::StoreN(x, kTag, to, count); }
  HWY_INLINE Vector keep(Vector x) const { return hn::IfThenElseZero(hn::FirstN(kTag, count), x); }

  std::size_t count;
};

// Calls step(offset, access) for each vector of a row.
template <class Step>
HWY_INLINE void for_vectors(Int count, const Step& step) {
  Int at = 0;
  for (; at + kWidth <= count; at += kWidth) step(at, Whole{});
  if (at < count) step(at, Part{static_cast<std::size_t>(count - at)});
}

// The same for a row of any length, which can be interrupted.
template <class Step>
HWY_INLINE void for_long_row(Int count, const Step& step) {
  const Int whole = count / kWidth * kWidth;
  for (const auto [begin, end] : Instalments(whole, 1)) {
    for (Int at = begin; at < end; at += kWidth) step(at, Whole{});
  }
  if (whole < count) step(whole, Part{static_cast<std::size_t>(count - whole)});
}

// Folds step(accumulator, offset, access) over a row, with four accumulators to hide its latency.
template <class Step, class Merge>
HWY_INLINE Vector fold_vectors(Int count, Vector start, const Step& step, const Merge& merge) {
  Vector a = start;
  Vector b = start;
  Vector c = start;
  Vector d = start;
  Int at = 0;
  for (; at + 4 * kWidth <= count; at += 4 * kWidth) {
    a = step(a, at, Whole{});
    b = step(b, at + kWidth, Whole{});
    c = step(c, at + 2 * kWidth, Whole{});
    d = step(d, at + 3 * kWidth, Whole{});
  }
  for_vectors(count - at, [&](Int rest, auto access) HWY_ATTR { a = step(a, at + rest, access); });
  return merge(merge(a, b), merge(c, d));
}

// The sum of term(offset, access) over a row. Blocks are added in double, so the error does not grow with the length.
template <class Term>
HWY_INLINE double sum_vectors(Int count, const Term& term) {
  constexpr Int kBlock = std::min<Int>(4096, 512 * kWidth);  // no lane adds over 128 terms in float32
  double total = 0;
  for (Int first = 0; first < count; first += kBlock) {
    if (first > 0 && first % kWorkPerCheck == 0) check_interruption();
    const Vector sums = fold_vectors(
        std::min(kBlock, count - first), splat(0),
        [&](Vector sum, Int at, auto access) HWY_ATTR { return sum + term(first + at, access); },
        [](Vector a, Vector b) HWY_ATTR { return a + b; });
    total += hn::ReduceSum(kTag, sums);
  }
  return total;
}

HWY_INLINE Vector keeping_nan(Vector x, Vector y) { return hn::IfThenElse(hn::IsNaN(x), x, y); }

HWY_INLINE Vector maximum(Vector a, Vector b) { return hn::IfThenElse(hn::Or(a < b, hn::IsNaN(b)), b, a); }
HWY_INLINE Vector minimum(Vector a, Vector b) { return hn::IfThenElse(hn::Or(b < a, hn::IsNaN(b)), b, a); }

HWY_INLINE Vector clip(Vector x, Vector low, Vector high) {
  if (HWY_ARCH_X86 && HWY_TARGET < HWY_EMU128) return hn::Min(high, hn::Max(low, x));  // NaN gives the second operand
  const Vector raised = hn::IfThenElse(x < low, low, x);
  return hn::IfThenElse(high < raised, high, raised);
}

// Highest coefficient first.
template <class... Rest>
HWY_INLINE Vector polynomial(Vector x, float first, Rest... rest) {
  Vector y = splat(first);
  ((y = hn::MulAdd(y, x, splat(rest))), ...);
  return y;
}

// 2^(x * factor + offset), within 2e-7, for exponents from -126 to 128, which gives infinity. The offset is whole.
HWY_INLINE Vector power_of_two(Vector x, float factor = 1, float offset = 0) {
  // Adding 1.5 * 2^23 rounds to an integer, and leaves it in the low bits.
  const Vector rounder = splat(12582912.0F + 127 + offset);
  const Vector shifted = hn::MulAdd(x, splat(factor), rounder);
  const Vector rest = hn::MulSub(x, splat(factor), shifted - rounder);
  const Vector whole = hn::BitCast(kTag, hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<Tag>(), shifted)));
  // NOLINTNEXTLINE(modernize-use-std-numbers): a minimax fit, whose slope is only close to ln 2
  return whole * polynomial(rest, 0.00132647387F, 0.00967151667F, 0.0555073375F, 0.24022242F, 0.693146978F, 1.F);
}

// A factor that lifts every subnormal number into the normal range, where no processor is slow.
inline constexpr float kLiftExponent = 32;
inline constexpr float kLift = 0x1p32F;

// kLift * exp(x), for x <= 0. It is 0 where exp(x) rounds to 0, and is never subnormal.
HWY_INLINE Vector lifted_exp_of_negative(Vector x) {
  const auto vanishes = x < splat(-104);
  const Vector power = power_of_two(hn::IfThenZeroElse(vanishes, x), std::numbers::log2e_v<float>, kLiftExponent);
  return hn::IfThenZeroElse(vanishes, power);
}

HWY_INLINE Vector exp(Vector x) { return keeping_nan(x, hn::Exp(kTag, clip(x, splat(-105), splat(89)))); }

HWY_INLINE Vector tanh(Vector x) { return keeping_nan(x, hn::Tanh(kTag, clip(x, splat(-10), splat(10)))); }

// Both sides of the fraction are lowered, or exp(-x) would overflow where the result is still above 0.
HWY_INLINE Vector sigmoid(Vector x) {
  const Vector power = power_of_two(clip(x, splat(-111), splat(30)), -std::numbers::log2e_v<float>, -kLiftExponent);
  return splat(1 / kLift) / (splat(1 / kLift) + power);
}

// For x from 0 to 9, within 1.5e-7: formula 7.1.26 of Abramowitz and Stegun.
HWY_INLINE Vector erfc_of_positive(Vector x) {
  const Vector t = splat(1) / hn::MulAdd(splat(0.3275911F), x, splat(1));
  return t * polynomial(t, 1.061405429F, -1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F) *
         power_of_two(x * x, -std::numbers::log2e_v<float>);
}

HWY_INLINE Vector erf(Vector x) {
  // Near 0, the Taylor series keeps the relative error small.
  const Vector series = splat(2 * std::numbers::inv_sqrtpi_v<float>) * x *
                        polynomial(x * x, -1.F / 1320, 1.F / 216, -1.F / 42, 0.1F, -1.F / 3, 1.F);
  const Vector tail = erfc_of_positive(clip(hn::Abs(x), splat(0), splat(6)));
  return hn::IfThenElse(hn::Abs(x) < splat(0.5), series, hn::CopySign(splat(1) - tail, x));
}

// Within 3e-7 * max(1, |x|). The logarithm of the normal distribution's tail is a minimax polynomial.
HWY_INLINE Vector gelu(Vector x) {
  const auto is_near = hn::Abs(x) < splat(6);
  const Vector exponent = polynomial(hn::IfThenElseZero(is_near, hn::Abs(x)), 2.38614349e-5F, -0.00068933976F,
                                     0.00782349881F, -0.0530276573F, -0.459041522F, -1.15112184F, -1.F);
  const Vector tail = hn::IfThenElseZero(is_near, power_of_two(exponent));
  return x * hn::IfThenElse(x < splat(0), tail, splat(1) - tail);
}

}  // namespace flatrun::kernels::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
