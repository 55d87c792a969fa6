// Vectors of 16-bit floats, with as many lanes as a vector of float32.

// Highway's guard for a header that is included once for each instruction set.
#if defined(FLATRUN_ELEMENTWISE_HALVES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FLATRUN_ELEMENTWISE_HALVES_INL_H_
#undef FLATRUN_ELEMENTWISE_HALVES_INL_H_
#else
#define FLATRUN_ELEMENTWISE_HALVES_INL_H_
#endif

#include "kernels/cpu/elementwise/halves.h"
#include "kernels/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::simd::HWY_NAMESPACE {

using HalfTag = hn::Rebind<Half, Tag>;
using HalfVector = hn::Vec<HalfTag>;
inline constexpr HalfTag kHalfTag;

template <DType kHalf>
using TagOfHalf = hn::Rebind<std::conditional_t<kHalf == DType::kFloat16, hwy::float16_t, hwy::bfloat16_t>, Tag>;

template <DType kHalf>
HWY_INLINE Vector widen(HalfVector bits) {
  const Vector x = hn::PromoteTo(kTag, hn::BitCast(TagOfHalf<kHalf>(), bits));
  if (kHalf == DType::kBFloat16 || HWY_TARGET <= HWY_AVX2) return x;
  // Where Highway has no instruction for float16, it takes infinity and NaN for large numbers.
  return hn::IfThenElse(hn::Abs(x) >= splat(0x1p16F), hn::Or(x, splat(kInfinity)), x);
}

template <DType kHalf>
HWY_INLINE HalfVector round_to(Vector x) {
  return hn::BitCast(kHalfTag, hn::DemoteTo(TagOfHalf<kHalf>(), x));
}

}  // namespace flatrun::kernels::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
