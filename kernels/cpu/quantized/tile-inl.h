// The steps of an integer product, for a few rows and one panel.

// Highway's guard for a header that is included once for each instruction set.
#if defined(FLATRUN_QUANTIZED_TILE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FLATRUN_QUANTIZED_TILE_INL_H_
#undef FLATRUN_QUANTIZED_TILE_INL_H_
#else
#define FLATRUN_QUANTIZED_TILE_INL_H_
#endif

#include <cstring>

#include "kernels/cpu/quantized/microkernel.h"
#include "kernels/cpu/quantized/vnni-inl.h"

// NOLINTBEGIN(*-avoid-c-arrays): as simd's Vectors
HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::quantized::HWY_NAMESPACE {

using simd::HWY_NAMESPACE::kWidth;

inline constexpr hn::Repartition<std::uint8_t, WordTag> kUnsigned;
inline constexpr hn::Repartition<std::int8_t, WordTag> kSigned;
inline constexpr hn::Repartition<std::int16_t, WordTag> kShorts;
using Shorts = hn::Vec<decltype(kShorts)>;

template <bool kVnni>
inline constexpr bool kHasBundles = !kVnni && (HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3);
template <bool kVnni>
inline constexpr Int kMostRows = kVnni ? 6 : 4;
inline constexpr Int kMostVectors = HWY_TARGET == HWY_AVX3_DL ? 4 : 2;
static_assert(kMostVectors * kWidth <= kWidestPanel);

inline constexpr std::size_t kFirstShortKind = kFlipped - 2;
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
  HWY_INLINE Tile(const Strip& strip, Int top, const Words* starts, Int first_step = 0)
      : offsets_(strip.offsets),
        words_(strip.panel->words + first_step * kVectors * kWidth),
        labels_(strip.panel->labels + first_step),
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

// What each row's sums must start from.
template <Int kVectors>
HWY_INLINE void start_sums(const Strip& strip, Words* starts) {
  const PackedPanel& panel = *strip.panel;
  FLATRUN_FULLY_UNROLL
  for (Int v = 0; v < kVectors; ++v) {
    const Words of_zero = hn::Set(kWordTag, strip.zero) * hn::LoadU(kWordTag, panel.weight_sums + v * kWidth);
    starts[v] = hn::Neg(hn::LoadU(kWordTag, panel.origins + v * kWidth) + of_zero);
  }
}

// Corrects the finished sums for the zero points of the weights.
HWY_INLINE void subtract_zeros(const Strip& strip, Int vectors) {
  const PackedPanel& panel = *strip.panel;
  for (Int row = 0; panel.zeros != nullptr && row < std::ssize(strip.rows); ++row) {
    const Words x_sum = hn::Set(kWordTag, strip.centred_x_sums[row]);
    for (Int v = 0; v < vectors; ++v) {
      std::int32_t* sums = strip.sums + (row * vectors + v) * kWidth;
      hn::StoreU(hn::LoadU(kWordTag, sums) - x_sum * hn::LoadU(kWordTag, panel.zeros + v * kWidth), kWordTag, sums);
    }
  }
}

}  // namespace flatrun::kernels::cpu::quantized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
// NOLINTEND(*-avoid-c-arrays)

#endif
