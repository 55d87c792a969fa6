#include "kernels/cpu/attention/softmax_steps.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/attention/softmax_steps.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::simd::HWY_NAMESPACE {
namespace {

static_assert(kWidth <= ScoreRows::kSpare);

// where(seen, scores, hidden_score) + mask, for a query that has masks.
class Masks {
 public:
  HWY_INLINE Masks(const Query& query, const Scoring& scoring)
      : mask_(query.mask), seen_(query.seen), varies_(scoring.mask_step != 0), hidden_score_(scoring.hidden_score) {}

  HWY_INLINE Vector applied(Vector scores, Int key, auto io) const {
    if (seen_ != nullptr) {
      const hn::RebindToSigned<Tag> words;
      const auto flags = hn::PromoteTo(words, load(reinterpret_cast<const std::uint8_t*>(seen_ + key), io));
      scores = hn::IfThenElse(hn::RebindMask(kTag, hn::Eq(flags, hn::Zero(words))), splat(hidden_score_), scores);
    }
    return scores + (varies_ ? io.load(mask_ + key) : splat(*mask_));
  }

  // A mask of NaN hides nothing.
  HWY_INLINE auto visible(Int key, auto io) const {
    return hn::Not(io.keep(applied(splat(0), key, io)) <= splat(Scoring::kHidden));
  }

 private:
  using ByteTag = hn::Rebind<std::uint8_t, Tag>;

  HWY_INLINE static auto load(const std::uint8_t* from, Whole) { return hn::LoadU(ByteTag(), from); }
  HWY_INLINE static auto load(const std::uint8_t* from, Part part) { return hn::LoadN(ByteTag(), from, part.count); }

  const float* mask_;
  const bool* seen_;
  bool varies_;
  float hidden_score_;
};

// The count if there is none.
HWY_INLINE Int first_visible(const Masks& masks, Int count) {
  Int key = 0;
  while (key + kWidth < count && hn::AllFalse(kTag, masks.visible(key, Whole{}))) key += kWidth;
  // The lanes past the end count as visible.
  const Int lane = hn::FindFirstTrue(kTag, masks.visible(key, Part{static_cast<std::size_t>(count - key)}));
  return lane < 0 ? count : key + lane;
}

// Just after the last visible key among these, or else their beginning.
HWY_INLINE Int end_of_visible(const Masks& masks, Range keys) {
  while (keys.size() > kWidth && hn::AllFalse(kTag, masks.visible(keys.end - kWidth, Whole{}))) keys.end -= kWidth;
  const Int key = std::max(keys.begin, keys.end - kWidth);
  const Part rest{static_cast<std::size_t>(keys.end - key)};
  return key + 1 + hn::FindLastTrue(kTag, hn::And(masks.visible(key, rest), hn::FirstN(kTag, rest.count)));
}

HWY_FLATTEN Range visible_keys(std::span<const Query> queries, const Scoring& scoring, Int count) {
  if (queries[0].mask == nullptr) return {0, count};
  Range keys{count, 0};
  for (const Query* last = nullptr; const Query& query : queries) {
    if (keys.size() == count) break;
    if (last != nullptr && last->mask == query.mask && last->seen == query.seen) continue;
    last = &query;
    const Masks masks(query, scoring);
    const Int first = first_visible(masks, count);
    if (first == count) return {0, count};
    keys = {std::min(keys.begin, first), end_of_visible(masks, {std::max(keys.end, first), count})};
  }
  return keys;
}

HWY_INLINE void raise_peak(Query& query, float peak, Int depth) {
  if (peak > query.peak && query.keys_taken > 0) {
    const float factor = std::exp(query.peak - peak);
    float* sums = query.sums;
    query.total *= factor;
    for_vectors(depth, [&](Int at, auto io) HWY_ATTR { io.store(io.load(sums + at) * splat(factor), sums + at); });
  }
  query.peak = std::max(query.peak, peak);
}

// Finishes the scores, and returns the highest.
HWY_INLINE float finish_scores(const Query& query, const Scoring& scoring, Range keys, float* scores) {
  if (const float softcap = scoring.softcap; softcap != 0) {
    for_vectors(keys.size(), [&](Int at, auto io)
                                 HWY_ATTR { Whole::store(splat(softcap) * tanh(io.load(scores + at)), scores + at); });
  }
  Vector peaks = splat(query.peak);
  if (query.mask == nullptr) {
    for_vectors(keys.size(),
                [&](Int at, auto io) HWY_ATTR { peaks = hn::Max(peaks, io.load(scores + at, -kInfinity)); });
  } else {
    const Masks masks(query, scoring);
    for_vectors(keys.size(), [&](Int at, auto io) HWY_ATTR {
      Vector masked = masks.applied(io.load(scores + at), keys.begin + at, io);
      if constexpr (requires { io.count; }) masked = hn::IfThenElse(hn::FirstN(kTag, io.count), masked, peaks);
      Whole::store(masked, scores + at);
      peaks = hn::Max(peaks, masked);
    });
  }
  return hn::ReduceMax(kTag, peaks);
}

HWY_FLATTEN void weigh(std::span<Query> queries, const Scoring& scoring, Range keys, ScoreRows rows) {
  // The peaks come first, so that one row's chain of shuffles overlaps the next row's.
  for (Int row = 0; Query& query : queries) {
    raise_peak(query, finish_scores(query, scoring, keys, rows.row(row++)), scoring.value_depth);
  }
  for (Int row = 0; Query& query : queries) {
    float* scores = rows.row(row++);
    const Vector peak = splat(query.peak);
    Vector sums = splat(0);
    for_vectors(keys.size(), [&](Int at, auto io) HWY_ATTR {
      const Vector weights = lifted_exp_of_negative(io.load(scores + at, -kInfinity) - peak);
      Whole::store(weights, scores + at);
      sums += weights;
    });
    query.total += hn::ReduceSum(kTag, sums);
    query.keys_taken += keys.size();
  }
}

HWY_FLATTEN void merge(Query& query, const Query& other, Int depth) {
  raise_peak(query, other.peak, depth);
  const float factor = std::exp(other.peak - query.peak);
  for_vectors(depth, [&](Int at, auto io) HWY_ATTR {
    io.store(hn::MulAdd(io.load(other.sums + at), splat(factor), io.load(query.sums + at)), query.sums + at);
  });
  query.total += other.total * factor;
  query.keys_taken += other.keys_taken;
}

HWY_FLATTEN bool normalize(std::span<const Query> queries, Int depth) {
  Vector zero_if_finite = splat(0);
  for (const Query& query : queries) {
    const double sink = query.sink == -kInfinity ? 0 : kLift * std::exp(static_cast<double>(query.sink) - query.peak);
    const Vector factor = splat(static_cast<float>(1 / (query.total + sink)));
    float* sums = query.sums;
    for_vectors(depth, [&](Int at, auto io) HWY_ATTR {
      const Vector means = io.load(sums + at) * factor;
      zero_if_finite = hn::MulAdd(means, splat(0), zero_if_finite);
      io.store(means, sums + at);
    });
  }
  return hn::AllFalse(kTag, hn::IsNaN(zero_if_finite));
}

}  // namespace

SoftmaxSteps describe_softmax_steps() { return {visible_keys, weigh, merge, normalize}; }

}  // namespace flatrun::kernels::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flatrun::kernels::cpu::simd {

HWY_EXPORT(describe_softmax_steps);

SoftmaxSteps SoftmaxSteps::best() { return HWY_DYNAMIC_DISPATCH(describe_softmax_steps)(); }

}  // namespace flatrun::kernels::cpu::simd
#endif
