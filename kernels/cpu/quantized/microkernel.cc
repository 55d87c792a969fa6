#include "kernels/cpu/quantized/microkernel.h"

#include <cstring>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/quantized/microkernel.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/quantized/vnni-inl.h"

// NOLINTBEGIN(*-avoid-c-arrays): as simd's Vectors
HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::quantized::HWY_NAMESPACE {

using simd::HWY_NAMESPACE::kWidth;

constexpr hn::Repartition<std::uint8_t, WordTag> kUnsigned;
constexpr hn::Repartition<std::int8_t, WordTag> kSigned;
constexpr hn::Repartition<std::int16_t, WordTag> kShorts;
using Shorts = hn::Vec<decltype(kShorts)>;

template <bool kVnni>
constexpr bool kHasBundles = !kVnni && (HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3);
template <bool kVnni>
constexpr Int kMostRows = kVnni ? 6 : 4;
constexpr Int kMostVectors = HWY_TARGET == HWY_AVX3_DL ? 4 : 2;
static_assert(kMostVectors * kWidth <= kWidestPanel);

// Has a sum computed here. Otherwise the compiler does all the multiplying first, and runs out of registers.
template <class Vector>
HWY_INLINE void settle([[maybe_unused]] Vector& sum) {
#if HWY_TARGET == HWY_AVX2
  asm volatile("" : "+x"(sum.raw));
#endif
}

HWY_INLINE Shorts pair_sums(Words unsigned_bytes, Words signed_bytes) {
  return hn::SatWidenMulPairwiseAdd(kShorts, hn::BitCast(kUnsigned, unsigned_bytes),
                                    hn::BitCast(kSigned, signed_bytes));
}

HWY_INLINE void add_widened(Words& sum, Shorts part) {
  sum += hn::WidenMulPairwiseAdd(kWordTag, part, hn::Set(kShorts, 1));
  settle(sum);
}

// The sums of a few rows, on their way through a panel's steps.
template <bool kVnni, Int kRows, Int kVectors>
class Tile {
 public:
  HWY_INLINE Tile(const Strip& strip, Int top, const Words* starts)
      : offsets_(strip.offsets),
        words_(strip.panel->words),
        order_(strip.panel->order),
        upcoming_(strip.upcoming),
        upcoming_step_(strip.upcoming_step) {
    FLATRUN_FULLY_UNROLL
    for (Int r = 0; r < kRows; ++r) rows_[r] = strip.x + strip.rows[top + r];
    FLATRUN_FULLY_UNROLL
    for (Int i = 0; i < kRows * kVectors; ++i) sums_[i] = starts[i % kVectors];
  }

  HWY_INLINE void add_steps(const StepCounts& counts) {
    if constexpr (kHasBundles<kVnni>) {
      for (Int i = counts.heavy; i > 0; --i) add_heavy_step();
      add_bundles<0>(counts);
    } else {
      for (Int i = counts.heavy; i > 0; --i) add_dot_products();
    }
  }

  HWY_INLINE void finish(Strip& strip, Int top) const {
    std::int32_t* to = strip.sums + top * kVectors * kWidth;
    FLATRUN_FULLY_UNROLL
    for (Int i = 0; i < kRows * kVectors; ++i) hn::StoreU(sums_[i], kWordTag, to + i * kWidth);
    strip.upcoming = upcoming_;
  }

 private:
  // Returns the offset of the step's word in a row.
  HWY_INLINE Int load_step(Words* weights) {
    FLATRUN_FULLY_UNROLL
    for (Int v = 0; v < kVectors; ++v, words_ += kWidth) weights[v] = hn::LoadU(kWordTag, words_);
    return offsets_[*order_++];
  }

  HWY_INLINE Words broadcast(Int row, Int offset) const {
    std::int32_t word = 0;
    std::memcpy(&word, rows_[row] + offset, kWordBytes);
    return hn::Set(kWordTag, word);
  }

  HWY_INLINE void prefetch() {
    __builtin_prefetch(reinterpret_cast<const void*>(upcoming_ += upcoming_step_), 0, 2);  // NOLINT(*-no-int-to-ptr)
  }

  HWY_INLINE void add_dot_products() {
    prefetch();
    Words weights[kVectors];
    const Int offset = load_step(weights);
    FLATRUN_FULLY_UNROLL
    for (Int i = 0; i < kRows * kVectors; ++i) {
      sums_[i] = add_byte_products<kVnni>(sums_[i], broadcast(i / kVectors, offset), weights[i % kVectors]);
    }
  }

  // The factors swap roles: |w| is the unsigned one, and x - 128 or, where w is negative, 127 - x is the signed one.
  // No pair of those products saturates. They differ from x w by a constant, which is among the panel's origins.
  HWY_INLINE void add_heavy_step() {
    prefetch();
    Words magnitudes[kVectors];
    Words flips[kVectors];
    const Int offset = load_step(magnitudes);
    FLATRUN_FULLY_UNROLL
    for (Int v = 0; v < kVectors; ++v) {
      const auto weights = hn::BitCast(kSigned, magnitudes[v]);
      flips[v] = hn::BitCast(kWordTag, hn::Xor(hn::BroadcastSignBit(weights), hn::Set(kSigned, -128)));
      settle(flips[v]);
      magnitudes[v] = hn::BitCast(kWordTag, hn::Abs(weights));
    }
    FLATRUN_FULLY_UNROLL
    for (Int i = 0; i < kRows * kVectors; ++i) {
      const Words x = hn::Xor(broadcast(i / kVectors, offset), flips[i % kVectors]);
      add_widened(sums_[i], pair_sums(magnitudes[i % kVectors], x));
    }
  }

  template <std::size_t kKind>
  HWY_INLINE void add_bundles(const StepCounts& counts) {
    if constexpr (kKind < kBundleLengths.size()) {
      constexpr Int kLength = kBundleLengths[kKind];
      for (Int i = counts.bundles[kKind]; i > 0; --i) {
        prefetch();
        if constexpr (kLength <= 2) {
          add_by_rows<kLength>();
        } else {
          add_by_steps<kLength>();
        }
      }
      add_bundles<kKind + 1>(counts);
    }
  }

  // With the bundle's weights in registers.
  template <Int kLength>
  HWY_INLINE void add_by_rows() {
    Words weights[kLength][kVectors];
    Int offsets[kLength];
    FLATRUN_FULLY_UNROLL
    for (Int step = 0; step < kLength; ++step) offsets[step] = load_step(weights[step]);
    FLATRUN_FULLY_UNROLL
    for (Int i = 0; i < kRows * kVectors; ++i) {
      Shorts part = hn::Zero(kShorts);
      FLATRUN_FULLY_UNROLL
      for (Int step = 0; step < kLength; ++step) {
        part += pair_sums(broadcast(i / kVectors, offsets[step]), weights[step][i % kVectors]);
      }
      add_widened(sums_[i], part);
    }
  }

  // With its 16-bit sums in registers.
  template <Int kLength>
  HWY_INLINE void add_by_steps() {
    Shorts parts[kRows * kVectors];
    FLATRUN_FULLY_UNROLL
    for (Int step = 0; step < kLength; ++step) {
      Words weights[kVectors];
      const Int offset = load_step(weights);
      FLATRUN_FULLY_UNROLL
      for (Int r = 0; r < kRows; ++r) {
        const Words x = broadcast(r, offset);
        FLATRUN_FULLY_UNROLL
        for (Int v = 0, i = r * kVectors; v < kVectors; ++v, ++i) {
          parts[i] = step == 0 ? pair_sums(x, weights[v]) : parts[i] + pair_sums(x, weights[v]);
          settle(parts[i]);
        }
      }
    }
    FLATRUN_FULLY_UNROLL
    for (Int i = 0; i < kRows * kVectors; ++i) add_widened(sums_[i], parts[i]);
  }

  const Byte* rows_[kRows];
  const Int* offsets_;
  const std::int32_t* words_;
  const std::uint16_t* order_;
  std::uintptr_t upcoming_;
  Int upcoming_step_;
  Words sums_[kRows * kVectors];
};

// Does as many tiles of this height as there are from `top` on, and hands the rest to a lower one.
template <bool kVnni, Int kRows, Int kVectors>
HWY_NOINLINE void multiply_tiles(Strip& strip, Int top, const Words* starts) {
  for (; top + kRows <= std::ssize(strip.rows); top += kRows) {
    Tile<kVnni, kRows, kVectors> tile(strip, top, starts);
    tile.add_steps(strip.panel->counts);
    tile.finish(strip, top);
  }
  if constexpr (kRows > 1) {
    if (top < std::ssize(strip.rows)) multiply_tiles<kVnni, kRows - 1, kVectors>(strip, top, starts);
  }
}

template <bool kVnni, Int kVectors>
void multiply(Strip& strip) {
  const PackedPanel& panel = *strip.panel;
  if constexpr (kVectors > 1) {
    if (panel.width < kVectors * kWidth) return multiply<kVnni, kVectors - 1>(strip);
  }
  Words starts[kVectors];
  for (Int v = 0; v < kVectors; ++v) {
    const Words of_zero = hn::Set(kWordTag, strip.zero) * hn::LoadU(kWordTag, panel.weight_sums + v * kWidth);
    starts[v] = hn::Neg(hn::LoadU(kWordTag, panel.origins + v * kWidth) + of_zero);
  }
  multiply_tiles<kVnni, kMostRows<kVnni>, kVectors>(strip, 0, starts);

  for (Int row = 0; panel.zeros != nullptr && row < std::ssize(strip.rows); ++row) {
    const Words x_sum = hn::Set(kWordTag, strip.centred_x_sums[row]);
    for (Int v = 0; v < kVectors; ++v) {
      std::int32_t* sums = strip.sums + (row * kVectors + v) * kWidth;
      hn::StoreU(hn::LoadU(kWordTag, sums) - x_sum * hn::LoadU(kWordTag, panel.zeros + v * kWidth), kWordTag, sums);
    }
  }
}

Tiles describe_tiles() {
  return choose_by_vnni([]<bool kVnni>() {
    return Tiles{hwy::TargetName(HWY_TARGET),  kWidth, kMostRows<kVnni>, kMostVectors, kHasBundles<kVnni>,
                 multiply<kVnni, kMostVectors>};
  });
}

}  // namespace flatrun::kernels::cpu::quantized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
// NOLINTEND(*-avoid-c-arrays)

#if HWY_ONCE
namespace flatrun::kernels::cpu::quantized {

HWY_EXPORT(describe_tiles);

Tiles Tiles::best() { return HWY_DYNAMIC_DISPATCH(describe_tiles)(); }

}  // namespace flatrun::kernels::cpu::quantized
#endif
