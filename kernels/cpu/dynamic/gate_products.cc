#include "kernels/cpu/dynamic/gate_products.h"

#include <cstring>

#include "kernels/cpu/dynamic/grid.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/dynamic/gate_products.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/quantized/vnni-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::dynamic::HWY_NAMESPACE {

using namespace simd::HWY_NAMESPACE;  // NOLINT(google-build-using-namespace)
namespace vnni = quantized::HWY_NAMESPACE;
using vnni::kWordTag;
using vnni::Words;

constexpr Int kRowWords = kGates * kWidth;
constexpr Int kMostRows = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;

// Without VNNI, x86 multiplies unsigned by signed bytes but saturates the sum of each pair at 16 bits. Magnitudes of up
// to 128 never get there. So levels are then signed, and a negative h inverts the bits of its weight:
//   |h| * ~w = |h| * (-w - 1) = h * w - |h|.
template <bool kVnni>
constexpr bool kSplitsSigns = !kVnni && HWY_TARGET <= HWY_SSSE3;

HWY_INLINE void store_low_bytes(Words x, Byte* to) {
  constexpr hn::Rebind<Byte, Tag> kBytes;
  hn::StoreU(hn::TruncateTo(kBytes, hn::BitCast(hn::RebindToUnsigned<Tag>(), x)), kBytes, to);
}

template <bool kVnni>
void quantize(const float* x, Int count, QuantizedRow& row) {
  const DynamicGrid grid = grid_covering(x, count);
  row.scale = grid.scale;
  row.zero = grid.zero - (kSplitsSigns<kVnni> ? 128 : 0);
  const Vector lowest = splat(-static_cast<float>(grid.zero));
  const Vector zero = splat(static_cast<float>(row.zero));
  Words total = hn::Zero(kWordTag);
  Words negatives = hn::Zero(kWordTag);
  for_vectors(count, [&](Int at, auto io) HWY_ATTR {
    // Without a finite scale the levels do not matter, but NaN must not reach the conversion.
    const Vector steps = io.load(x + at) / splat(grid.scale);
    const Words centred =
        hn::NearestInt(clip(hn::IfThenZeroElse(hn::IsNaN(steps), steps), lowest, lowest + splat(255)));
    const Words levels = centred + hn::NearestInt(io.keep(zero));
    total += centred;
    store_low_bytes(hn::Abs(levels), row.levels + at);
    if constexpr (kSplitsSigns<kVnni>) {
      store_low_bytes(hn::BroadcastSignBit(levels), row.signs + at);
      negatives += hn::Min(levels, hn::Zero(kWordTag));
    }
  });
  row.centred_sum = hn::ReduceSum(kWordTag, total);
  row.shortfall = -hn::ReduceSum(kWordTag, negatives);
}

HWY_INLINE Words splat_word(const Byte* bytes) {
  std::int32_t word = 0;
  std::memcpy(&word, bytes, kWordBytes);
  return hn::Set(kWordTag, word);
}

template <bool kVnni>
HWY_INLINE Words add_products(Words sums, const QuantizedRow& row, Int unit, Words weights) {
  const Words levels = splat_word(row.levels + unit);
  if constexpr (kSplitsSigns<kVnni>) {
    constexpr hn::Repartition<std::int16_t, Tag> kPairs;
    const auto pairs = hn::SatWidenMulPairwiseAdd(
        kPairs, hn::BitCast(hn::Repartition<std::uint8_t, Tag>(), levels),
        hn::BitCast(hn::Repartition<std::int8_t, Tag>(), hn::Xor(weights, splat_word(row.signs + unit))));
    return sums + hn::WidenMulPairwiseAdd(kWordTag, pairs, hn::Set(kPairs, 1));
  }
  return vnni::add_byte_products<kVnni>(sums, levels, weights);
}

HWY_INLINE Vector as_real(Words sums, const QuantizedRow& row, const std::int32_t* column) {
  const auto load = [=](GroupRow which) HWY_ATTR { return hn::LoadU(kWordTag, column + which * kRowWords); };
  const Words centred =
      sums - hn::Set(kWordTag, row.zero) * load(kSumRow) - hn::Set(kWordTag, row.centred_sum) * load(kZeroRow);
  return hn::ConvertTo(kTag, centred) * (splat(row.scale) * hn::BitCast(kTag, load(kScaleRow)));
}

// Does as many tiles of this height as there are from `top` on, and hands the rest to a lower one.
template <bool kVnni, Int kRows>
HWY_NOINLINE void multiply_tiles(const GroupProduct& product, Int top) {
  for (; top + kRows <= product.samples; top += kRows) {
    const QuantizedRow* rows = product.rows + top;
    Words sums[kRows * kGates];  // NOLINT(*-avoid-c-arrays): as simd's Vectors
    FLATRUN_FULLY_UNROLL
    for (Int i = 0; i < kRows * kGates; ++i) sums[i] = hn::Set(kWordTag, rows[i % kRows].shortfall);
    const std::int32_t* weights = product.group + kFirstWeightRow * kRowWords;
#pragma GCC unroll 4
    for (Int unit = 0; unit < product.words * kWordBytes; unit += kWordBytes, weights += kRowWords) {
      FLATRUN_FULLY_UNROLL
      for (Int i = 0; i < kRows * kGates; ++i) {
        sums[i] =
            add_products<kVnni>(sums[i], rows[i % kRows], unit, hn::LoadU(kWordTag, weights + i / kRows * kWidth));
      }
    }
    FLATRUN_FULLY_UNROLL
    for (Int i = 0; i < kRows * kGates; ++i) {
      const Int column = i / kRows * kWidth;
      Whole::store(as_real(sums[i], rows[i % kRows], product.group + column),
                   product.products + (top + i % kRows) * product.product_stride + column);
    }
  }
  if constexpr (kRows > 1) {
    if (top < product.samples) multiply_tiles<kVnni, kRows / 2>(product, top);
  }
}

template <bool kVnni>
void multiply(const GroupProduct& product) {
  multiply_tiles<kVnni, kMostRows>(product, 0);
}

GateProducts describe_gate_products() {
  return vnni::choose_by_vnni([]<bool kVnni> { return GateProducts{quantize<kVnni>, multiply<kVnni>}; });
}

}  // namespace flatrun::kernels::cpu::dynamic::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flatrun::kernels::cpu::dynamic {

HWY_EXPORT(describe_gate_products);

GateProducts GateProducts::best() { return HWY_DYNAMIC_DISPATCH(describe_gate_products)(); }

}  // namespace flatrun::kernels::cpu::dynamic
#endif
