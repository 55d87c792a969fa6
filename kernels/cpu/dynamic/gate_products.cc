#include "kernels/cpu/dynamic/gate_products.h"

#include <cstring>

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

// x86 without VNNI multiplies unsigned by signed bytes, but saturates the sum of each pair at 16 bits. kMovingSigns
// stays below that: its levels are signed, and it multiplies their magnitudes by weights that have taken their signs.
enum class Dot : std::uint8_t { kVnni, kMovingSigns, kWidening };

template <Dot kDot>
QuantizedRow quantize(const float* x, Int count, Byte* levels) {
  constexpr hn::Rebind<Byte, Tag> kBytes;
  const DynamicGrid grid = grid_covering(x, count);
  const int zero = grid.zero - (kDot == Dot::kMovingSigns ? 128 : 0);
  const Vector lowest = splat(-static_cast<float>(grid.zero));
  Words total = hn::Zero(kWordTag);
  for_vectors(count, [&](Int at, auto io) HWY_ATTR {
    // Without a finite scale the levels do not matter, but NaN must not reach the conversion.
    const Vector steps = io.load(x + at) / splat(grid.scale);
    const Words centred =
        hn::NearestInt(clip(hn::IfThenZeroElse(hn::IsNaN(steps), steps), lowest, lowest + splat(255)));
    total += centred;
    const auto words = hn::BitCast(hn::RebindToUnsigned<Tag>(), centred + hn::Set(kWordTag, zero));
    hn::StoreU(hn::TruncateTo(kBytes, words), kBytes, levels + at);
  });
  return {grid.scale, zero, hn::ReduceSum(kWordTag, total)};
}

template <Dot kDot>
HWY_INLINE Words add_products(Words sums, Words levels, Words weights) {
  if constexpr (kDot == Dot::kMovingSigns) {
    constexpr hn::Repartition<std::int8_t, Tag> kBytes;
    constexpr hn::Repartition<std::int16_t, Tag> kPairs;
    const auto signs = hn::BitCast(kBytes, levels);
    const auto magnitudes = hn::BitCast(hn::Repartition<std::uint8_t, Tag>(), hn::Abs(signs));
    const auto pairs = hn::SatWidenMulPairwiseAdd(
        kPairs, magnitudes, hn::IfNegativeThenNegOrUndefIfZero(signs, hn::BitCast(kBytes, weights)));
    return sums + hn::WidenMulPairwiseAdd(kWordTag, pairs, hn::Set(kPairs, 1));
  }
  return vnni::add_byte_products<kDot == Dot::kVnni>(sums, levels, weights);
}

HWY_INLINE Vector as_real(Words sums, const QuantizedRow& row, const std::int32_t* column) {
  const auto load = [=](GroupRow which) HWY_ATTR { return hn::LoadU(kWordTag, column + which * kRowWords); };
  const Words centred =
      sums - hn::Set(kWordTag, row.zero) * load(kSumRow) - hn::Set(kWordTag, row.centred_sum) * load(kZeroRow);
  return hn::ConvertTo(kTag, centred) * (splat(row.scale) * hn::BitCast(kTag, load(kScaleRow)));
}

// Does as many tiles of this height as there are from `top` on, and hands the rest to a lower one.
template <Dot kDot, Int kRows>
HWY_NOINLINE void multiply_tiles(const GroupProduct& product, Int top) {
  for (; top + kRows <= product.samples; top += kRows) {
    Words sums[kRows * kGates];  // NOLINT(*-avoid-c-arrays): as simd's Vectors
    FLATRUN_FULLY_UNROLL
    for (Words& sum : sums) sum = hn::Zero(kWordTag);
    const Byte* levels = product.levels + top * product.level_stride;
    const std::int32_t* weights = product.group + kFirstWeightRow * kRowWords;
    for (Int word = 0; word < product.words; ++word, levels += kWordBytes, weights += kRowWords) {
      FLATRUN_FULLY_UNROLL
      for (Int i = 0; i < kRows * kGates; ++i) {
        std::int32_t four = 0;
        std::memcpy(&four, levels + i % kRows * product.level_stride, kWordBytes);
        sums[i] =
            add_products<kDot>(sums[i], hn::Set(kWordTag, four), hn::LoadU(kWordTag, weights + i / kRows * kWidth));
      }
    }
    FLATRUN_FULLY_UNROLL
    for (Int i = 0; i < kRows * kGates; ++i) {
      const Int row = top + i % kRows;
      const Int column = i / kRows * kWidth;
      Whole::store(as_real(sums[i], product.rows[row], product.group + column),
                   product.products + row * product.product_stride + column);
    }
  }
  if constexpr (kRows > 1) {
    if (top < product.samples) multiply_tiles<kDot, kRows / 2>(product, top);
  }
}

template <Dot kDot>
void multiply(const GroupProduct& product) {
  multiply_tiles<kDot, kMostRows>(product, 0);
}

GateProducts describe_gate_products(bool can_negate) {
  return vnni::choose_by_vnni([=]<bool kVnni> {
    if constexpr (kVnni) {
      return GateProducts{quantize<Dot::kVnni>, multiply<Dot::kVnni>};
    } else {
      // AVX-512 has no instruction that moves signs.
      if constexpr (HWY_TARGET == HWY_AVX2) {
        if (can_negate) return GateProducts{quantize<Dot::kMovingSigns>, multiply<Dot::kMovingSigns>};
      }
      return GateProducts{quantize<Dot::kWidening>, multiply<Dot::kWidening>};
    }
  });
}

}  // namespace flatrun::kernels::cpu::dynamic::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flatrun::kernels::cpu::dynamic {

HWY_EXPORT(describe_gate_products);

GateProducts GateProducts::best(bool can_negate) { return HWY_DYNAMIC_DISPATCH(describe_gate_products)(can_negate); }

}  // namespace flatrun::kernels::cpu::dynamic
#endif
