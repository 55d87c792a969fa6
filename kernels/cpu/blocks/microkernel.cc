#include "kernels/cpu/blocks/microkernel.h"

#include <algorithm>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/blocks/microkernel.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/blocks/words-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::blocks::HWY_NAMESPACE {

constexpr Int kMostTileRows = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 6 : 4;
constexpr hn::Repartition<std::int16_t, WordTag> kPairTag;

template <Int kCount>
using WordVectors = Words[kCount];  // NOLINT(*-avoid-c-arrays): as Vectors

// Covers `step` bytes, which are at most kLines cache lines.
template <Int kLines>
HWY_INLINE void prefetch(std::uintptr_t& next, Int step) {
  FLATRUN_FULLY_UNROLL
  for (Int line = 0; line < kLines; ++line) {
    __builtin_prefetch(reinterpret_cast<const void*>(next + line * 64));  // NOLINT(performance-no-int-to-ptr)
  }
  next += step;
}

// Of a long group, with its parameters.
template <int kBits>
constexpr Int kGroupLines = ceil_divide(kPanelWidth * (kLongGroup * kBits / 8 + 4), 64);

// Finishes a vector that is `v` vectors into a row of the result.
HWY_INLINE void store(const Strip& strip, Int row, Int v, Vector y, auto access) {
  const simd::Finish& finish = strip.finish;
  const Int at = row * finish.addend_stride + v * kWidth;
  if (finish.bias != nullptr) y += access.load(finish.bias + v * kWidth);
  if (finish.addend != nullptr) y += access.load(finish.addend + at);
  access.store(clip(y, splat(finish.low), splat(finish.high)), strip.c + at);
}

HWY_NOINLINE void store_at_edge(const Strip& strip, Int row, Int v, Vector y) {
  const Int count = std::min(strip.columns - v * kWidth, kWidth);
  if (count > 0) store(strip, row, v, y, Part{static_cast<std::size_t>(count)});
}

template <Int kRows>
HWY_INLINE void store_tile(const Strip& shared, Int top, const Vectors<kRows * kPanelVectors>& totals) {
  if (shared.columns == kPanelWidth) {
    const Strip strip = shared;  // which the stores cannot change
    FLATRUN_FULLY_UNROLL
    for (Int i = 0; i < kRows * kPanelVectors; ++i) {
      store(strip, top + i / kPanelVectors, i % kPanelVectors, totals[i], Whole{});
    }
  } else {
    FLATRUN_FULLY_UNROLL
    for (Int i = 0; i < kRows * kPanelVectors; ++i) {
      store_at_edge(shared, top + i / kPanelVectors, i % kPanelVectors, totals[i]);
    }
  }
}

// How a group's integer sums are made. Without VNNI they are added in 16 bits, which hold its products with 4-bit
// codes. 8-bit codes are then multiplied as two planes of 4 bits, so a tile has half as many rows.
template <Int kTerms, int kPlaneCount, bool kVnni>
struct ByteSums {
  static constexpr Int kGroupSize = kTerms;
  static constexpr int kPlanes = kPlaneCount;
  static constexpr Int kTileRows = kMostTileRows / kPlanes;
  static_assert(kGroupSize / 2 * 15 * 127 <= INT16_MAX);

  HWY_INLINE static Words add(Words sums, Words codes, Words x, bool is_first) {
    if constexpr (kVnni) {
      return quantized::HWY_NAMESPACE::add_byte_products<true>(is_first ? hn::Zero(kWordTag) : sums, codes, x);
    } else {
      const auto pairs =
          hn::SatWidenMulPairwiseAdd(kPairTag, hn::BitCast(hn::Repartition<std::uint8_t, WordTag>(), codes),
                                     hn::BitCast(hn::Repartition<std::int8_t, WordTag>(), x));
      return hn::BitCast(kWordTag, is_first ? pairs : pairs + hn::BitCast(kPairTag, sums));
    }
  }

  // In 32 bits, from the sums of each plane.
  HWY_INLINE static Words total(const Words* sums) {
    if constexpr (kVnni) return sums[0];
    Words wide = hn::WidenMulPairwiseAdd(kWordTag, hn::BitCast(kPairTag, sums[0]), hn::Set(kPairTag, 1));
    if constexpr (kPlanes == 2) {
      wide += hn::WidenMulPairwiseAdd(kWordTag, hn::BitCast(kPairTag, sums[1]), hn::Set(kPairTag, 16));
    }
    return wide;
  }
};

// Gives [rows, vectors, planes]. A byte of the words has a field of kBits for each plane of each four terms.
template <class Sums, Int kRows, int kBits>
HWY_INLINE void sum_group(const std::uint32_t* words, const ByteGroup* x, Words* sums) {
  constexpr int kAcross = kPanelVectors * Sums::kPlanes;
  FLATRUN_FULLY_UNROLL
  for (int step = 0; step < Sums::kGroupSize / 4; ++step) {
    WordVectors<kAcross> codes;
    FLATRUN_FULLY_UNROLL
    for (int i = 0; i < kAcross; ++i) {
      const int index = step * Sums::kPlanes + i % Sums::kPlanes;
      const Words stored = load_words(words + index / (8 / kBits) * kPanelWidth + i / Sums::kPlanes * kWidth);
      codes[i] = field<kBits>(stored, index % (8 / kBits));
    }
    FLATRUN_FULLY_UNROLL
    for (Int r = 0; r < kRows; ++r) {
      std::int32_t terms = 0;
      std::memcpy(&terms, x[r].terms.data() + 4 * step, sizeof(terms));
      FLATRUN_FULLY_UNROLL
      for (int i = 0; i < kAcross; ++i) {
        Words& sum = sums[r * kAcross + i];
        sum = Sums::add(sum, codes[i], splat_word(terms), step == 0);
        settle(sum);
      }
    }
  }
}

template <class Sums, Int kRows, int kBits, Int kLines>
HWY_INLINE void multiply_bytes(const Strip& strip, const ByteGroup* x, Int top, std::uintptr_t& upcoming) {
  constexpr Int kSize = kRows * kPanelVectors;
  const Int upcoming_step = strip.upcoming_step;
  const std::uint32_t* words = strip.words;
  const float* parameters = strip.parameters;
  Vectors<kSize> totals = {};
  for (Int left = strip.groups; left > 0; --left) {
    prefetch<kLines>(upcoming, upcoming_step);
    WordVectors<kSize * Sums::kPlanes> sums = {};
    sum_group<Sums, kRows, kBits>(words, x, sums);
    FLATRUN_FULLY_UNROLL
    for (Int i = 0; i < kSize; ++i) {
      const float* scales = parameters + i % kPanelVectors * kWidth;
      const ByteGroup& group = x[i / kPanelVectors];
      // For a whole zero point this is exact, since it is below 2^24.
      const Vector centred = hn::NegMulAdd(Whole::load(scales + kPanelWidth), splat(group.sum),
                                           hn::ConvertTo(kTag, Sums::total(sums + i * Sums::kPlanes)));
      totals[i] = hn::MulAdd(centred, Whole::load(scales) * splat(group.scale), totals[i]);
    }
    x += Sums::kTileRows;
    words += Sums::kGroupSize * Sums::kPlanes * kBits / 32 * kPanelWidth;
    parameters += 2 * kPanelWidth;
  }
  store_tile<kRows>(strip, top, totals);
}

template <class Sums>
void byte_tiles(const Strip& strip, const ByteGroup* x, Int tile_stride, Int rows) {
  std::uintptr_t upcoming = strip.upcoming;
  for (Int top = 0; top < rows; top += Sums::kTileRows, x += tile_stride) {
    FLATRUN_FULLY_UNROLL
    for (Int r = 0; r < Sums::kTileRows; ++r) __builtin_prefetch(strip.c + (top + r) * strip.finish.addend_stride);
    multiply_bytes<Sums, Sums::kTileRows, 8, 1>(strip, x, top, upcoming);
  }
}

template <class Sums, int kBits>
void byte_row(const Strip& strip, const ByteGroup* x, Int row) {
  std::uintptr_t upcoming = strip.upcoming;
  multiply_bytes<Sums, 1, kBits / Sums::kPlanes, kGroupLines<kBits>>(strip, x, row, upcoming);
}

// The terms take turns on four sets of sums, which hides their latency.
template <int kBits>
HWY_INLINE void add_short_group(const std::uint32_t* words, const float* x, Vectors<4 * kPanelVectors>& sums) {
  FLATRUN_FULLY_UNROLL
  for (int term = 0; term < kShortGroup; ++term) {
    const int bit = bit_of_term(kBits, term);
    FLATRUN_FULLY_UNROLL
    for (Int v = 0; v < kPanelVectors; ++v) {
      const Words half =
          shifted_down(load_words(words + term / (32 / kBits) * kPanelWidth + v * kWidth), bit / 16 * 16);
      const Vector codes = hn::ConvertTo(kTag, half & splat_word(((1 << kBits) - 1) << bit % 16));
      Vector& sum = sums[term % 4 * kPanelVectors + v];
      sum = hn::MulAdd(codes, splat(x[term]), sum);
      settle(sum);
    }
  }
}

template <int kBits>
void float_row(const Strip& strip, const FloatGroup* x, Int row) {
  std::uintptr_t upcoming = strip.upcoming;
  const std::uint32_t* words = strip.words;
  const float* parameters = strip.parameters;
  Vectors<kPanelVectors> totals = {};
  for (Int left = strip.groups; left > 0; --left, ++x, parameters += 2 * kPanelWidth) {
    prefetch<kGroupLines<kBits>>(upcoming, strip.upcoming_step);
    Vectors<4 * kPanelVectors> sums = {};
    for (Int first = 0; first < strip.group_size; first += kShortGroup, words += kBits * kPanelWidth / 2) {
      add_short_group<kBits>(words, x->terms.data() + first, sums);
    }
    FLATRUN_FULLY_UNROLL
    for (Int v = 0; v < kPanelVectors; ++v) {
      const Vector* sets = sums + v;
      const Vector sum = (sets[0] + sets[kPanelVectors]) + (sets[2 * kPanelVectors] + sets[3 * kPanelVectors]);
      const Vector centred = hn::NegMulAdd(Whole::load(parameters + kPanelWidth + v * kWidth), splat(x->sum), sum);
      totals[v] = hn::MulAdd(centred, Whole::load(parameters + v * kWidth), totals[v]);
    }
  }
  store_tile<1>(strip, row, totals);
}

template <Int kGroupSize, int kBits>
Microkernels describe() {
  return quantized::HWY_NAMESPACE::choose_by_vnni([]<bool kVnni> {
    using Sums = ByteSums<kGroupSize, kBits == 8 && !kVnni ? 2 : 1, kVnni>;
    return Microkernels{Sums::kTileRows, Sums::kPlanes, byte_tiles<Sums>, byte_row<Sums, kBits>, float_row<kBits>};
  });
}

template <Int kGroupSize>
Microkernels describe(int bits) {
  return bits == 2 ? describe<kGroupSize, 2>() : (bits == 4 ? describe<kGroupSize, 4>() : describe<kGroupSize, 8>());
}

Microkernels describe_microkernels(const Layout& layout) {
  return layout.group_size == kLongGroup ? describe<kLongGroup>(layout.bits) : describe<kShortGroup>(layout.bits);
}

}  // namespace flatrun::kernels::cpu::blocks::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flatrun::kernels::cpu::blocks {

HWY_EXPORT(describe_microkernels);

Microkernels Microkernels::best(const Layout& layout) { return HWY_DYNAMIC_DISPATCH(describe_microkernels)(layout); }

}  // namespace flatrun::kernels::cpu::blocks
#endif
