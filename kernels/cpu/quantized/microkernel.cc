#include "kernels/cpu/quantized/microkernel.h"

#include <cstring>
#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/quantized/microkernel.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::quantized::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using simd::HWY_NAMESPACE::kWidth;

using Tag = hn::ScalableTag<std::int32_t>;
using Words = hn::Vec<Tag>;
constexpr Tag kTag;

constexpr bool kHasVnni = HWY_TARGET == HWY_AVX3_DL;
constexpr Int kMostVectors = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;
static_assert(kMostVectors * kWidth <= kWidestPanel);

HWY_INLINE Words add_products(Words sums, Words x, Words weights) {
  using Left = std::conditional_t<kHasVnni, std::uint8_t, std::int16_t>;
  using Right = std::conditional_t<kHasVnni, std::int8_t, std::int16_t>;
  const auto left = hn::BitCast(hn::Repartition<Left, Tag>(), x);
  const auto right = hn::BitCast(hn::Repartition<Right, Tag>(), weights);
#if HWY_TARGET == HWY_AVX3_DL
  return hn::SumOfMulQuadAccumulate(kTag, left, right, sums);
#else
  return sums + hn::WidenMulPairwiseAdd(kTag, left, right);
#endif
}

template <Int kRows, Int kVectors>
HWY_INLINE void add_word(const Byte* const* rows, Int offset, const std::int32_t* panel, Words* sums) {
  Words weights[kVectors];  // NOLINT(*-avoid-c-arrays): as simd's Vectors
  FLATRUN_FULLY_UNROLL
  for (Int v = 0; v < kVectors; ++v) weights[v] = hn::LoadU(kTag, panel + v * kWidth);
  FLATRUN_FULLY_UNROLL
  for (Int r = 0; r < kRows; ++r) {
    std::int32_t word = 0;
    std::memcpy(&word, rows[r] + offset, kWordBytes);
    const Words x = hn::Set(kTag, word);
    FLATRUN_FULLY_UNROLL
    for (Int v = 0; v < kVectors; ++v) sums[r * kVectors + v] = add_products(sums[r * kVectors + v], x, weights[v]);
  }
}

// Does as many tiles of this height as there are from `top` on, and hands the rest to a lower one.
template <Int kRows, Int kVectors>
HWY_NOINLINE void multiply_tiles(const Strip& strip, Int top, std::uintptr_t upcoming) {
  const Int step = strip.upcoming_step;
  for (; top + kRows <= std::ssize(strip.rows); top += kRows) {
    const Byte* rows[kRows];       // NOLINT(*-avoid-c-arrays)
    Words sums[kRows * kVectors];  // NOLINT(*-avoid-c-arrays)
    FLATRUN_FULLY_UNROLL
    for (Int r = 0; r < kRows; ++r) rows[r] = strip.x + strip.rows[top + r];
    FLATRUN_FULLY_UNROLL
    for (Words& sum : sums) sum = hn::Zero(kTag);
    const std::int32_t* panel = strip.panel;
    for (const auto [offset, words] : strip.segments) {
      for (Int at = offset; at < offset + words * kWordBytes; at += kWordBytes, panel += kVectors * kWidth) {
        __builtin_prefetch(reinterpret_cast<const void*>(upcoming += step), 0, 2);  // NOLINT(*-no-int-to-ptr)
        add_word<kRows, kVectors>(rows, at, panel, sums);
      }
    }
    std::int32_t* to = strip.sums + top * kVectors * kWidth;
    FLATRUN_FULLY_UNROLL
    for (Int i = 0; i < kRows * kVectors; ++i) hn::StoreU(sums[i], kTag, to + i * kWidth);
  }
  if constexpr (kRows > 1) {
    if (top < std::ssize(strip.rows)) multiply_tiles<kRows - 1, kVectors>(strip, top, upcoming);
  }
}

template <Int kVectors>
void multiply(const Strip& strip) {
  if constexpr (kVectors > 1) {
    if (strip.width < kVectors * kWidth) return multiply<kVectors - 1>(strip);
  }
  multiply_tiles<kTileRows, kVectors>(strip, 0, strip.upcoming);
}

Tiles describe_tiles() {
  return {hwy::TargetName(HWY_TARGET), kWidth, kMostVectors, kHasVnni ? 1 : 2, multiply<kMostVectors>};
}

}  // namespace flatrun::kernels::cpu::quantized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flatrun::kernels::cpu::quantized {

HWY_EXPORT(describe_tiles);

Tiles Tiles::best() { return HWY_DYNAMIC_DISPATCH(describe_tiles)(); }

}  // namespace flatrun::kernels::cpu::quantized
#endif
