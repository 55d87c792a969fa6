// Vectors of the words and parameters of a panel.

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

template <class T>
HWY_INLINE auto load_as(const std::byte* from, Int v) {
  return hn::LoadU(hn::Rebind<T, Tag>(), reinterpret_cast<const T*>(from) + v * kWidth);
}

template <Parameter::Type kUsual>
HWY_INLINE void load_parameter(const Parameter& parameter, const std::byte* block, Vector* to) {
  const std::byte* from = block + parameter.offset;
  const auto fill = [&](const auto& load) HWY_ATTR {
    FLATRUN_FULLY_UNROLL
    for (Int v = 0; v < kPanelVectors; ++v) to[v] = load(v);
  };
  const auto uniform = [&](Int) HWY_ATTR { return splat(parameter.uniform); };
  const auto float16 = [&](Int v) HWY_ATTR { return hn::PromoteTo(kTag, load_as<hwy::float16_t>(from, v)); };
  // The usual types come first, and are spared the indirect jump of a switch.
  if (HWY_LIKELY(parameter.type == kUsual)) return kUsual == Parameter::kUniform ? fill(uniform) : fill(float16);
  if (HWY_LIKELY(parameter.type == Parameter::kFloat32)) {
    return fill([&](Int v) HWY_ATTR { return load_as<float>(from, v); });
  }
  if (parameter.type == Parameter::kNibble) {
    const Words bytes = hn::PromoteTo(kWordTag, load_as<std::uint8_t>(from, 0));
    return fill([&](Int v) HWY_ATTR {
      return hn::ConvertTo(kTag, v == 0 ? bytes & splat_word(15) : hn::ShiftRight<4>(bytes));
    });
  }
  if (parameter.type == Parameter::kByte) {
    return fill([&](Int v)
                    HWY_ATTR { return hn::ConvertTo(kTag, hn::PromoteTo(kWordTag, load_as<std::uint8_t>(from, v))); });
  }
  if (parameter.type == Parameter::kBFloat16) {
    return fill([&](Int v) HWY_ATTR { return hn::PromoteTo(kTag, load_as<hwy::bfloat16_t>(from, v)); });
  }
  parameter.type == Parameter::kUniform ? fill(uniform) : fill(float16);
}

// Gives the scales of a block, then its zero points.
HWY_INLINE void load_parameters(const Layout& layout, const std::byte* block, Vectors<2 * kPanelVectors>& to) {
  load_parameter<Parameter::kFloat16>(layout.scales, block, to);
  load_parameter<Parameter::kUniform>(layout.zeros, block, to + kPanelVectors);
}

}  // namespace flatrun::kernels::cpu::blocks::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
