// Vectors of the 32-bit words of a panel.

// Highway's guard for a header that is included once for each instruction set.
#if defined(FLATRUN_BLOCKS_WORDS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FLATRUN_BLOCKS_WORDS_INL_H_
#undef FLATRUN_BLOCKS_WORDS_INL_H_
#else
#define FLATRUN_BLOCKS_WORDS_INL_H_
#endif

#include "kernels/cpu/blocks/layout.h"
#include "kernels/cpu/quantized/vnni-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::blocks::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using namespace simd::HWY_NAMESPACE;
using quantized::HWY_NAMESPACE::kWordTag;
using quantized::HWY_NAMESPACE::settle;
using quantized::HWY_NAMESPACE::Words;
using quantized::HWY_NAMESPACE::WordTag;

inline constexpr Int kPanelWidth = kPanelVectors * kWidth;

HWY_INLINE Words splat_word(std::int32_t word) { return hn::Set(kWordTag, word); }

HWY_INLINE Words load_words(const std::uint32_t* from) {
  return hn::BitCast(kWordTag, hn::LoadU(hn::RebindToUnsigned<WordTag>(), from));
}

HWY_INLINE Words shifted_down(Words words, int bits) {
  if (bits == 0) return words;
  return hn::BitCast(kWordTag, hn::ShiftRightSame(hn::BitCast(hn::RebindToUnsigned<WordTag>(), words), bits));
}

// Of each byte, the bits from index * kBits on.
template <int kBits>
HWY_INLINE Words field(Words words, int index) {
  if constexpr (kBits == 8) {
    return words;
  } else {
    return shifted_down(words, index * kBits) & splat_word(0x01010101 * ((1 << kBits) - 1));
  }
}

}  // namespace flatrun::kernels::cpu::blocks::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
