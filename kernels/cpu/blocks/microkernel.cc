#include "kernels/cpu/blocks/microkernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/blocks/microkernel.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/blocks/sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::blocks::HWY_NAMESPACE {

template <Int kRows>
HWY_INLINE void store_tile(const Result& shared, Int top, const Vectors<kRows * kPanelVectors>& totals) {
  if (shared.columns == kPanelWidth) {
    const Result result = shared;  // which the stores cannot change
    FLATRUN_FULLY_UNROLL
    for (Int i = 0; i < kRows * kPanelVectors; ++i) {
      store(result, top + i / kPanelVectors, i % kPanelVectors, totals[i], Whole{});
    }
  } else {
    FLATRUN_FULLY_UNROLL
    for (Int i = 0; i < kRows * kPanelVectors; ++i) {
      store_at_edge(shared, top + i / kPanelVectors, i % kPanelVectors, totals[i]);
    }
  }
}

template <class Sums>
HWY_INLINE void multiply_tile(const Strip& strip, const ByteGroup* x, Int top, std::uintptr_t& upcoming) {
  constexpr Int kRows = Sums::kTileRows;
  const Int upcoming_step = strip.upcoming_step;
  const std::uint32_t* words = strip.words;
  const auto* parameters = reinterpret_cast<const Vector*>(strip.parameters);
  Vectors<kRows * kPanelVectors> totals = {};
  for (Int left = strip.groups; left > 0; --left, upcoming += upcoming_step) {
    __builtin_prefetch(reinterpret_cast<const void*>(upcoming));  // NOLINT(performance-no-int-to-ptr)
    add_group<Sums, kRows, 8, false>(words, parameters, x, totals);
    x += kRows * Sums::kPlanes;
    words += Sums::kGroupSize / 4 * kPanelWidth;
    parameters += 2 * kPanelVectors;
  }
  store_tile<kRows>(strip.result, top, totals);
}

template <class Sums>
void byte_tiles(const Strip& strip, const ByteGroup* x, Int tile_stride, Int rows) {
  std::uintptr_t upcoming = strip.upcoming;
  for (Int top = 0; top < rows; top += Sums::kTileRows, x += tile_stride) {
    FLATRUN_FULLY_UNROLL
    for (Int r = 0; r < Sums::kTileRows; ++r)
      __builtin_prefetch(strip.result.c + (top + r) * strip.result.finish.addend_stride);
    multiply_tile<Sums>(strip, x, top, upcoming);
  }
}

Microkernels describe_microkernels(const Layout& layout) {
  return choose_sums(layout,
                     []<class Sums, int> { return Microkernels{Sums::kTileRows, Sums::kPlanes, byte_tiles<Sums>}; });
}

}  // namespace flatrun::kernels::cpu::blocks::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flatrun::kernels::cpu::blocks {

HWY_EXPORT(describe_microkernels);

Microkernels Microkernels::best(const Layout& layout) { return HWY_DYNAMIC_DISPATCH(describe_microkernels)(layout); }

}  // namespace flatrun::kernels::cpu::blocks
#endif
