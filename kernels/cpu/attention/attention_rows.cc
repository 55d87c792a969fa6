#include "kernels/cpu/attention/attention_rows.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <limits>

#include "ops/primitives/attention.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/attention/attention_rows.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::simd::HWY_NAMESPACE {

HWY_FLATTEN void hide(float* scores, Int count, const bool* seen, const float* mask, float hidden_score) {
  const hn::Rebind<std::uint8_t, Tag> bytes;
  const hn::RebindToSigned<Tag> words;
  for_vectors(count, [&](Int at, auto io) HWY_ATTR {
    const auto flags =
        hn::PromoteTo(words, hn::LoadN(bytes, reinterpret_cast<const std::uint8_t*>(seen + at), count - at));
    const auto hidden = hn::RebindMask(kTag, hn::Eq(flags, hn::Zero(words)));
    io.store(hn::IfThenElse(hidden, splat(hidden_score) + io.load(mask + at), io.load(scores + at)), scores + at);
  });
}

HWY_FLATTEN void weigh(float* scores, Int rows, Int count, Int stride, float* totals) {
  // The peaks come first, so that one row's chain of shuffles overlaps the next row's.
  for (Int row = 0; row < rows; ++row) {
    Vector peaks = splat(std::numeric_limits<float>::lowest());  // finite, so that scores of -inf make no NaN
    for_vectors(count, [&](Int at, auto io)
                           HWY_ATTR { peaks = hn::Max(peaks, io.load(scores + row * stride + at, -kInfinity)); });
    totals[row] = hn::ReduceMax(kTag, peaks);
  }
  for (Int row = 0; row < rows; ++row, scores += stride) {
    const Vector peak = splat(totals[row]);
    Vector sums = splat(0);
    for_vectors(count, [&](Int at, auto io) HWY_ATTR {
      const Vector weights = lifted_exp_of_negative(io.load(scores + at, -kInfinity) - peak);
      Whole::store(weights, scores + at);
      sums += weights;
    });
    totals[row] = hn::ReduceSum(kTag, sums);
  }
}

HWY_FLATTEN bool normalize(float* y, Int rows, Int length, Int stride, const float* totals) {
  Vector zero_if_finite = splat(0);
  for (Int row = 0; row < rows; ++row, y += stride) {
    const Vector factor = splat(1 / totals[row]);
    for_vectors(length, [&](Int at, auto io) HWY_ATTR {
      const Vector sums = io.load(y + at);
      zero_if_finite = hn::MulAdd(sums, splat(0), zero_if_finite);
      io.store(sums * factor, y + at);
    });
  }
  return hn::AllFalse(kTag, hn::IsNaN(zero_if_finite));
}

HWY_FLATTEN void score_one(const float* query, const float* keys, Int count, Int depth, Int stride,
                           const Finish& finish, float* scores) {
  for (Int key = 0; key < count; ++key, keys += stride) {
    Vector sums = splat(0);
    for_vectors(depth,
                [&](Int at, auto io) HWY_ATTR { sums = hn::MulAdd(io.load(query + at), io.load(keys + at), sums); });
    scores[key] = finish.scale * hn::ReduceSum(kTag, sums) + (finish.addend == nullptr ? 0 : finish.addend[key]);
  }
}

HWY_FLATTEN void mix_one(const float* weights, const float* values, const bool* used, Int count, Int depth, Int stride,
                         float* y) {
  HWY_ALIGN std::array<float, ops::Attention::kMostDepth> sums{};
  // From one row that is left out to the next, so that no row needs a test of its own.
  for (Int key = 0; key < count; ++key) {
    const auto* unused = used == nullptr ? nullptr : static_cast<const bool*>(std::memchr(used + key, 0, count - key));
    const Int end = unused == nullptr ? count : unused - used;
    for (const float* row = values + key * stride; key < end; ++key, row += stride) {
      for_vectors(depth, [&](Int at, auto io) HWY_ATTR {
        Whole::store(hn::MulAdd(splat(weights[key]), io.load(row + at), Whole::load(&sums[at])), &sums[at]);
      });
    }
  }
  std::copy_n(sums.begin(), depth, y);
}

AttentionRows describe_attention_rows() { return {score_one, hide, weigh, mix_one, normalize}; }

}  // namespace flatrun::kernels::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flatrun::kernels::cpu::simd {

HWY_EXPORT(describe_attention_rows);

AttentionRows AttentionRows::best() { return HWY_DYNAMIC_DISPATCH(describe_attention_rows)(); }

}  // namespace flatrun::kernels::cpu::simd
#endif
