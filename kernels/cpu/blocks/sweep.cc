#include "kernels/cpu/blocks/sweep.h"

#include <algorithm>

#include "kernels/cpu/blocks/decoding.h"
#include "kernels/cpu/gemm/streams.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/blocks/sweep.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/blocks/sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::blocks::HWY_NAMESPACE {

using simd::Streams;

// A group of a lone row. Its terms are spread over vectors once, for all the streams.
template <class Sums, int kBits>
class OneRow {
 public:
  static constexpr Int kPlanes = Sums::kPlanes;

  static constexpr Int count(const Sweep& /*sweep*/) { return 1; }

  HWY_INLINE OneRow(const ByteGroup* x, Int /*count*/) : x_(x) {
    FLATRUN_FULLY_UNROLL
    for (int i = 0; i < kPlanes * kSteps; ++i) terms_[i] = splat_terms(x[i / kSteps], i % kSteps);
  }

  HWY_INLINE void add(const std::uint32_t* words, const Vector* parameters, Vector* totals) const {
    const auto terms = [this](Int plane, int step) HWY_ATTR { return terms_[plane * kSteps + step]; };
    add_group<Sums, 1, kBits, true>(words, parameters, x_, terms, totals);
  }

 private:
  static constexpr int kSteps = Sums::kGroupSize / 4;

  const ByteGroup* x_;
  WordVectors<kPlanes * kSteps> terms_;
};

// A group of several rows, where each level counts as one. A few at a time share the unpacking of the codes.
template <class Sums, int kBits>
class Rows {
 public:
  static constexpr Int kPlanes = Sums::kPlanes;

  static Int count(const Sweep& sweep) { return sweep.rows.size() * sweep.levels; }

  HWY_INLINE Rows(const ByteGroup* x, Int count) : x_(x), count_(count) {}

  template <Int kRows = std::min<Int>(Sums::kTileRows, 3)>
  HWY_INLINE void add(const std::uint32_t* words, const Vector* parameters, Vector* totals, Int top = 0) const {
    for (; top + kRows <= count_; top += kRows) {
      asm("" : "+r"(words));  // or the compiler unpacks all the words first, and runs out of registers
      add_group<Sums, kRows, kBits, true>(words, parameters, x_ + top * kPlanes, totals + top * kPanelVectors);
    }
    if constexpr (kRows > 1) add<kRows - 1>(words, parameters, totals, top);
  }

 private:
  const ByteGroup* x_;
  Int count_;
};

// The totals are [streams, rows, levels, vectors].
HWY_NOINLINE void store_totals(const Sweep& sweep, const Streams& streams, Int place, const Vector* totals) {
  const Result result = sweep.result;  // which the stores cannot change
  const Int levels = sweep.levels;
  for (Int stream = 0, count = streams.count(place); stream < count; ++stream) {
    const Int first = streams.panel(stream, place) * kPanelVectors;
    for (Int row = sweep.rows.begin; row < sweep.rows.end; ++row, totals += levels * kPanelVectors) {
      for (Int v = 0; v < kPanelVectors; ++v) {
        Vector y = totals[v];
        for (Int level = 1; level < levels; ++level) y += totals[level * kPanelVectors + v];
        const bool is_whole = (first + v + 1) * kWidth <= result.columns;
        is_whole ? store(result, row, first + v, y, Whole{}) : store_at_edge(result, row, first + v, y);
      }
    }
  }
}

template <class Left>
HWY_NOINLINE void sweep_panels(const Sweep& sweep) {
  const Layout& layout = sweep.layout;
  const Streams streams(sweep.panels);
  const Int rows = Left::count(sweep);
  const Int panel_bytes = layout.panel_bytes();
  const Int stride = streams.length() * panel_bytes;
  Pace pace;
  for (Int place = 0; place < streams.length(); ++place) {
    const Int count = streams.count(place);
    Vectors<Streams::kMost * Sweep::kMostRows * kPanelVectors> totals;
    for (Int i = 0; i < count * rows * kPanelVectors; ++i) totals[i] = splat(0);
    Cursor cursor({layout, sweep.weights + streams.panel(0, place) * panel_bytes, {0, layout.groups}});
    for (Int group = 0; group < layout.groups;
         ++group, cursor.advance(), pace.note(rows * Streams::kMost * kLongGroup)) {
      const Left left(sweep.x + group * rows * Left::kPlanes, rows);
      for (Int stream = 0; stream < count; ++stream) {
        const std::uint32_t* words = cursor.words() + stream * (stride / 4);
        const std::byte* block = cursor.parameters() + stream * stride;
        simd::read_ahead(block, kPanelWidth * sizeof(float));
        Vectors<2 * kPanelVectors> parameters;
        load_parameters(layout, block, parameters);
        left.add(words, parameters, totals + stream * rows * kPanelVectors);
      }
    }
    store_totals(sweep, streams, place, totals);
  }
}

template <class Sums, int kBits>
void sweep_rows(const Sweep& sweep) {
  if (sweep.rows.size() * sweep.levels == 1) return sweep_panels<OneRow<Sums, kBits>>(sweep);
  sweep_panels<Rows<Sums, kBits>>(sweep);
}

SweepPanels find_sweep(const Layout& layout) {
  return choose_sums(layout, []<class Sums, int kBits> { return SweepPanels{sweep_rows<Sums, kBits>}; });
}

}  // namespace flatrun::kernels::cpu::blocks::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flatrun::kernels::cpu::blocks {

HWY_EXPORT(find_sweep);

SweepPanels best_sweep(const Layout& layout) { return HWY_DYNAMIC_DISPATCH(find_sweep)(layout); }

}  // namespace flatrun::kernels::cpu::blocks
#endif
