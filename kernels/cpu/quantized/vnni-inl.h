// Integer dot products within each 32-bit word of a vector. A kernel takes `kVnni` as a template argument, and
// `choose_by_vnni` picks its instance.

// Highway's guard for a header that is included once for each instruction set.
#if defined(FLATRUN_QUANTIZED_VNNI_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FLATRUN_QUANTIZED_VNNI_INL_H_
#undef FLATRUN_QUANTIZED_VNNI_INL_H_
#else
#define FLATRUN_QUANTIZED_VNNI_INL_H_
#endif

#include <cstdint>

#include "kernels/cpu/quantized/vnni.h"
#include "kernels/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::quantized::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using WordTag = hn::ScalableTag<std::int32_t>;
using Words = hn::Vec<WordTag>;
inline constexpr WordTag kWordTag;

// Returns choose.operator()<kVnni>(), and compiles only the instances that this target can meet.
template <class Choose>
auto choose_by_vnni(const Choose& choose) {
  if constexpr (HWY_TARGET == HWY_AVX2) {
    if (has_avx_vnni()) return choose.template operator()<true>();
  }
  return choose.template operator()<HWY_TARGET == HWY_AVX3_DL>();
}

// Has a sum computed here. Otherwise the compiler does all the multiplying first, and runs out of registers.
HWY_INLINE void settle([[maybe_unused]] auto& sum) {
#if HWY_ARCH_X86 && HWY_TARGET < HWY_EMU128
  asm volatile("" : "+v"(sum.raw));
#endif
}

// Adds four products of unsigned and signed bytes to each sum. It is exact everywhere, but fast only with VNNI.
template <bool kVnni>
HWY_INLINE Words add_byte_products(Words sums, Words unsigned_bytes, Words signed_bytes) {
#if HWY_TARGET == HWY_AVX2
  if constexpr (kVnni) {
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums.raw) : "x"(unsigned_bytes.raw), "x"(signed_bytes.raw));
    return sums;
  }
#endif
  return hn::SumOfMulQuadAccumulate(kWordTag, hn::BitCast(hn::Repartition<std::uint8_t, WordTag>(), unsigned_bytes),
                                    hn::BitCast(hn::Repartition<std::int8_t, WordTag>(), signed_bytes), sums);
}

// Adds two products of signed 16-bit integers to each sum.
template <bool kVnni>
HWY_INLINE Words add_pair_products(Words sums, Words a, Words b) {
#if HWY_TARGET == HWY_AVX3_DL
  return Words{_mm512_dpwssd_epi32(sums.raw, a.raw, b.raw)};
#else
#if HWY_TARGET == HWY_AVX2
  if constexpr (kVnni) {
    asm("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sums.raw) : "x"(a.raw), "x"(b.raw));
    return sums;
  }
#endif
  const hn::Repartition<std::int16_t, WordTag> pairs;
  return sums + hn::WidenMulPairwiseAdd(kWordTag, hn::BitCast(pairs, a), hn::BitCast(pairs, b));
#endif
}

}  // namespace flatrun::kernels::cpu::quantized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
