// What tiles and sweeps have in common: the integer sums of a group, and finishing the result.

// Highway's guard for a header that is included once for each instruction set.
#if defined(FLATRUN_BLOCKS_SUMS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FLATRUN_BLOCKS_SUMS_INL_H_
#undef FLATRUN_BLOCKS_SUMS_INL_H_
#else
#define FLATRUN_BLOCKS_SUMS_INL_H_
#endif

#include <algorithm>
#include <cstring>

#include "kernels/cpu/blocks/microkernel.h"
#include "kernels/cpu/blocks/words-inl.h"
#include "kernels/cpu/gemm/streams.h"

HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::blocks::HWY_NAMESPACE {

inline constexpr Int kMostTileRows = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 6 : 4;
inline constexpr hn::Repartition<std::int16_t, WordTag> kPairTag;

template <Int kCount>
using WordVectors = Words[kCount];  // NOLINT(*-avoid-c-arrays): as Vectors

// Finishes a vector that is `v` vectors into a row of the result.
HWY_INLINE void store(const Result& result, Int row, Int v, Vector y, auto access) {
  const simd::Finish& finish = result.finish;
  const Int at = row * finish.addend_stride + v * kWidth;
  if (finish.bias != nullptr) y += access.load(finish.bias + v * kWidth);
  if (finish.addend != nullptr) y += access.load(finish.addend + at);
  access.store(clip(y, splat(finish.low), splat(finish.high)), result.c + at);
}

HWY_NOINLINE inline void store_at_edge(const Result& result, Int row, Int v, Vector y) {
  const Int count = std::min(result.columns - v * kWidth, kWidth);
  if (count > 0) store(result, row, v, y, Part{static_cast<std::size_t>(count)});
}

// How a group's integer sums are made. Without VNNI they are added in 16 bits, which hold its products with 4-bit
// codes. For 8-bit codes the activations are then cut into two planes of 4 bits, so a tile has half as many rows.
template <Int kTerms, int kPlaneCount, bool kVnni>
struct ByteSums {
  static constexpr Int kGroupSize = kTerms;
  static constexpr int kPlanes = kPlaneCount;
  static constexpr Int kTileRows = kMostTileRows / kPlanes;
  static_assert(kGroupSize / 2 * std::max(15 * 127, 255 * 8) <= INT16_MAX);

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

// Four terms of a group, in every word.
HWY_INLINE Words splat_terms(const ByteGroup& group, int step) {
  std::int32_t terms = 0;
  std::memcpy(&terms, group.terms.data() + 4 * step, sizeof(terms));
  return splat_word(terms);
}

// Adds a group's products to the totals, which are [rows, vectors]. terms(i, step) is splat_terms(x[i], step), and
// `parameters` are the vectors of the scales, then those of the zero points.
template <class Sums, Int kRows, int kBits, bool kIsStream>
HWY_INLINE void add_group(const std::uint32_t* words, const Vector* parameters, const ByteGroup* x, const auto& terms,
                          Vector* totals) {
  constexpr int kPlanes = Sums::kPlanes;
  WordVectors<kRows * kPanelVectors * kPlanes> sums = {};
  FLATRUN_FULLY_UNROLL
  for (int step = 0; step < Sums::kGroupSize / 4; ++step) {
    const std::uint32_t* row = words + step / (8 / kBits) * kPanelWidth;
    if (kIsStream && step % (8 / kBits) == 0) simd::read_ahead(row, kPanelWidth * sizeof(*row));
    WordVectors<kPanelVectors> codes;
    FLATRUN_FULLY_UNROLL
    for (Int v = 0; v < kPanelVectors; ++v) {
      codes[v] = field<kBits>(load_words(row + v * kWidth), step % (8 / kBits));
    }
    FLATRUN_FULLY_UNROLL
    for (Int i = 0; i < kRows * kPlanes; ++i) {
      const Words left = terms(i, step);
      FLATRUN_FULLY_UNROLL
      for (Int v = 0; v < kPanelVectors; ++v) {
        Words& sum = sums[(i / kPlanes * kPanelVectors + v) * kPlanes + i % kPlanes];
        sum = Sums::add(sum, codes[v], left, step == 0);
        settle(sum);
      }
    }
  }
  FLATRUN_FULLY_UNROLL
  for (Int i = 0; i < kRows * kPanelVectors; ++i) {
    const ByteGroup& group = x[i / kPanelVectors * kPlanes];
    // For a whole zero point this is exact, since it is below 2^24.
    const Vector centred = hn::NegMulAdd(parameters[kPanelVectors + i % kPanelVectors], splat(group.sum),
                                         hn::ConvertTo(kTag, Sums::total(sums + i * kPlanes)));
    totals[i] = hn::MulAdd(centred, parameters[i % kPanelVectors] * splat(group.scale), totals[i]);
  }
}

template <class Sums, Int kRows, int kBits, bool kIsStream>
HWY_INLINE void add_group(const std::uint32_t* words, const Vector* parameters, const ByteGroup* x, Vector* totals) {
  const auto terms = [x](Int i, int step) HWY_ATTR { return splat_terms(x[i], step); };
  add_group<Sums, kRows, kBits, kIsStream>(words, parameters, x, terms, totals);
}

// Returns choose.operator()<Sums, kBits>(), for the layout and this CPU.
template <class Choose>
auto choose_sums(const Layout& layout, const Choose& choose) {
  const auto with_bits = [&]<int kBits> {
    return quantized::HWY_NAMESPACE::choose_by_vnni([&]<bool kVnni> {
      constexpr int kPlanes = kBits == 8 && !kVnni ? 2 : 1;
      return layout.group_size == kLongGroup
                 ? choose.template operator()<ByteSums<kLongGroup, kPlanes, kVnni>, kBits>()
                 : choose.template operator()<ByteSums<kShortGroup, kPlanes, kVnni>, kBits>();
    });
  };
  if (layout.bits == 2) return with_bits.template operator()<2>();
  return layout.bits == 4 ? with_bits.template operator()<4>() : with_bits.template operator()<8>();
}

}  // namespace flatrun::kernels::cpu::blocks::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
