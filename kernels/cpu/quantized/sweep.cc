#include "kernels/cpu/quantized/sweep.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/quantized/sweep.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/quantized/tile-inl.h"

// NOLINTBEGIN(*-avoid-c-arrays): as simd's Vectors
HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::quantized::HWY_NAMESPACE {

constexpr Int kStreams = simd::Streams::kMost;
constexpr Int kPanelWidth = kMostVectors * kWidth;

// The last kind of step that is a plain product of words.
template <bool kVnni>
constexpr std::size_t kPlain = kHasBundles<kVnni> ? kFlipped - 1 : kHeavy;

// The steps of a bundle are taken one at a time, since those of the panels do not line up.
template <bool kVnni>
HWY_INLINE void add_plain_steps(std::span<Strip, kStreams> strips, Int steps, Words* sums) {
  const Byte* x = strips[0].x + strips[0].rows[0];
  const Int* offsets = strips[0].offsets;
  for (Int step = 0; step < steps; ++step) {
    FLATRUN_FULLY_UNROLL
    for (Int stream = 0; stream < kStreams; ++stream) {
      const std::int32_t* words = strips[stream].panel->words + step * kPanelWidth;
      simd::read_ahead(words, kPanelWidth * kWordBytes);
      std::int32_t word = 0;
      std::memcpy(&word, x + offsets[strips[stream].panel->labels[step]], kWordBytes);
      FLATRUN_FULLY_UNROLL
      for (Int v = 0; v < kMostVectors; ++v) {
        Words& sum = sums[stream * kMostVectors + v];
        const Words weights = hn::LoadU(kWordTag, words + v * kWidth);
        if constexpr (kHasBundles<kVnni>) {
          sum += hn::WidenMulPairwiseAdd(kWordTag, pair_sums(hn::Set(kWordTag, word), weights), hn::Set(kShorts, 1));
        } else {
          sum = add_byte_products<kVnni>(sum, hn::Set(kWordTag, word), weights);
        }
      }
    }
  }
}

template <bool kVnni>
HWY_NOINLINE void finish_strip(Strip& strip, Int first_step, const Words* sums) {
  const PackedPanel& panel = *strip.panel;
  const std::uint16_t* ends[kHeavy + 1];
  for (std::size_t kind = kPlain<kVnni>; kind <= kHeavy; ++kind) ends[kind] = panel.labels + panel.ends[kind];
  strip.upcoming = reinterpret_cast<std::uintptr_t>(panel.words + first_step * kPanelWidth) + simd::kReadAhead;
  strip.upcoming_step = kPanelWidth * kWordBytes;
  Tile<kVnni, 1, kMostVectors> tile(strip, 0, sums, first_step);
  tile.template add_steps<kPlain<kVnni>>(ends);
  tile.finish(strip, 0);
  subtract_zeros(strip, kMostVectors);
}

template <bool kVnni>
void sweep(std::span<Strip, kStreams> strips) {
  Words sums[kStreams * kMostVectors];
  Int steps = kMostSteps;
  FLATRUN_FULLY_UNROLL
  for (Int stream = 0; stream < kStreams; ++stream) {
    start_sums<kMostVectors>(strips[stream], sums + stream * kMostVectors);
    const PackedPanel& panel = *strips[stream].panel;
    simd::read_ahead(panel.origins, (panel.words - panel.origins) * kWordBytes);
    steps = std::min<Int>(steps, panel.ends[kPlain<kVnni>]);
  }
  add_plain_steps<kVnni>(strips, steps, sums);
  Words totals[kStreams * kMostVectors];  // a copy, so that the sums can stay in registers
  FLATRUN_FULLY_UNROLL
  for (Int i = 0; i < kStreams * kMostVectors; ++i) totals[i] = sums[i];
  for (Int stream = 0; stream < kStreams; ++stream)
    finish_strip<kVnni>(strips[stream], steps, totals + stream * kMostVectors);
}

Sweep find_sweep() {
  return choose_by_vnni([]<bool kVnni> { return Sweep{sweep<kVnni>}; });
}

}  // namespace flatrun::kernels::cpu::quantized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
// NOLINTEND(*-avoid-c-arrays)

#if HWY_ONCE
namespace flatrun::kernels::cpu::quantized {

HWY_EXPORT(find_sweep);

Sweep best_sweep() { return HWY_DYNAMIC_DISPATCH(find_sweep)(); }

}  // namespace flatrun::kernels::cpu::quantized
#endif
