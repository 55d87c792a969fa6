#include "kernels/cpu/quantized/microkernel.h"

#include <cstring>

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

constexpr std::size_t kFirstShortKind = kFlipped - 2;
static_assert(kBundleLengths[kFirstShortKind] == 2);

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
        labels_(strip.panel->labels),
        upcoming_(strip.upcoming),
        upcoming_step_(strip.upcoming_step) {
    FLATRUN_FULLY_UNROLL
    for (Int r = 0; r < kRows; ++r) rows_[r] = strip.x + strip.rows[top + r];
    FLATRUN_FULLY_UNROLL
    for (Int i = 0; i < kRows * kVectors; ++i) sums_[i] = starts[i % kVectors];
  }

  // Those of this kind and of all later ones.
  template <std::size_t kKind>
  HWY_INLINE void add_steps(const std::uint16_t* const* ends) {
    constexpr Int kLength = kKind < kFlipped ? kBundleLengths[kKind] : 1;
    for (; labels_ != ends[kKind]; labels_ += kLength) {
      asm("" : "+r"(labels_));  // or the compiler counts the turns first, which is slow where they are few
      prefetch(kLength);
      if constexpr (!kHasBundles<kVnni>) {
        add_dot_products();
      } else if constexpr (kKind == kHeavy) {
        add_heavy_step();
      } else if constexpr (kKind == kFlipped) {
        add_flipped_step();
      } else if constexpr (kKind >= kFirstShortKind) {
        add_short_bundle<kLength>();
      } else {
        add_long_bundle<kLength>();
      }
    }
    if constexpr (kKind < kHeavy) add_steps<kKind + 1>(ends);
  }

  HWY_INLINE void finish(Strip& strip, Int top) const {
    std::int32_t* to = strip.sums + top * kVectors * kWidth;
    FLATRUN_FULLY_UNROLL
    for (Int i = 0; i < kRows * kVectors; ++i) hn::StoreU(sums_[i], kWordTag, to + i * kWidth);
    strip.upcoming = upcoming_;
  }

 private:
  HWY_INLINE void load_step(Words* weights) {
    FLATRUN_FULLY_UNROLL
    for (Int v = 0; v < kVectors; ++v, words_ += kWidth) weights[v] = hn::LoadU(kWordTag, words_);
  }

  HWY_INLINE Words broadcast(Int row, Int offset) const {
    std::int32_t word = 0;
    std::memcpy(&word, rows_[row] + offset, kWordBytes);
    return hn::Set(kWordTag, word);
  }

  // A low tile is often the only one, and then must fetch as much as it reads.
  HWY_INLINE void prefetch(Int steps) {
    const Int fetches = kRows < kMostRows<kVnni> ? steps : 1;
    FLATRUN_FULLY_UNROLL
    for (Int i = 0; i < fetches; ++i) {
      upcoming_ += steps / fetches * upcoming_step_;
      __builtin_prefetch(reinterpret_cast<const void*>(upcoming_), 0, 2);  // NOLINT(*-no-int-to-ptr)
    }
  }

  HWY_INLINE void add_dot_products() {
    Words weights[kVectors];
    load_step(weights);
    const Int offset = offsets_[*labels_];
    FLATRUN_FULLY_UNROLL
    for (Int i = 0; i < kRows * kVectors; ++i) {
      sums_[i] = add_byte_products<kVnni>(sums_[i], broadcast(i / kVectors, offset), weights[i % kVectors]);
    }
  }

  HWY_INLINE void add_flipped_step() {
    Words weights[kVectors];
    load_step(weights);
    const Int offset = offsets_[*labels_ % kMostSteps];
    const Words flips = hn::Set(kWordTag, static_cast<std::int32_t>(kFlips[*labels_ / kMostSteps]));
    FLATRUN_FULLY_UNROLL
    for (Int i = 0; i < kRows * kVectors; ++i) {
      add_widened(sums_[i], pair_sums(hn::Xor(broadcast(i / kVectors, offset), flips), weights[i % kVectors]));
    }
  }

  // The factors swap roles: |w| is the unsigned one, and x - 128 or, where w is negative, 127 - x is the signed one.
  // No pair of those products saturates. They differ from x w by a constant, which is among the panel's origins.
  HWY_INLINE void add_heavy_step() {
    Words magnitudes[kVectors];
    Words flips[kVectors];
    load_step(magnitudes);
    const Int offset = offsets_[*labels_];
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

  // With the bundle's weights in registers.
  template <Int kLength>
  HWY_INLINE void add_short_bundle() {
    Words weights[kLength][kVectors];
    Int offsets[kLength];
    FLATRUN_FULLY_UNROLL
    for (Int step = 0; step < kLength; ++step) {
      load_step(weights[step]);
      offsets[step] = offsets_[labels_[step]];
    }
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
  HWY_INLINE void add_long_bundle() {
    Shorts parts[kRows * kVectors];
    FLATRUN_FULLY_UNROLL
    for (Int step = 0; step < kLength; ++step) {
      Words weights[kVectors];
      load_step(weights);
      const Int offset = offsets_[labels_[step]];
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
  const std::uint16_t* labels_;
  std::uintptr_t upcoming_;
  Int upcoming_step_;
  Words sums_[kRows * kVectors];
};

// Does as many tiles of this height as there are from `top` on, and hands the rest to a lower one.
template <bool kVnni, std::size_t kFirstKind, Int kRows, Int kVectors>
HWY_NOINLINE void multiply_tiles(Strip& strip, Int top, const Words* starts) {
  const std::uint16_t* ends[kHeavy + 1];
  FLATRUN_FULLY_UNROLL
  for (std::size_t kind = kFirstKind; kind <= kHeavy; ++kind)
    ends[kind] = strip.panel->labels + strip.panel->ends[kind];
  for (; top + kRows <= std::ssize(strip.rows); top += kRows) {
    Tile<kVnni, kRows, kVectors> tile(strip, top, starts);
    tile.template add_steps<kFirstKind>(ends);
    tile.finish(strip, top);
  }
  if constexpr (kRows > 1) {
    constexpr std::size_t kAnyKind = kHasBundles<kVnni> ? 0 : kHeavy;
    if (top < std::ssize(strip.rows)) multiply_tiles<kVnni, kAnyKind, kRows - 1, kVectors>(strip, top, starts);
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
  if constexpr (!kHasBundles<kVnni>) {
    multiply_tiles<kVnni, kHeavy, kMostRows<kVnni>, kVectors>(strip, 0, starts);
  } else if (panel.ends[kFirstShortKind - 1] == 0) {  // then all the sums can stay in registers
    multiply_tiles<kVnni, kFirstShortKind, kMostRows<kVnni>, kVectors>(strip, 0, starts);
  } else {
    multiply_tiles<kVnni, 0, kMostRows<kVnni>, kVectors>(strip, 0, starts);
  }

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
