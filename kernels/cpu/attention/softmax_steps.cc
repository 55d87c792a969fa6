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

using ByteTag = hn::Rebind<std::uint8_t, Tag>;

HWY_INLINE auto load_bytes(const std::uint8_t* from, Whole /*io*/) { return hn::LoadU(ByteTag(), from); }
HWY_INLINE auto load_bytes(const std::uint8_t* from, Part io) { return hn::LoadN(ByteTag(), from, io.count); }

// where(seen, scores, hidden_score).
HWY_INLINE Vector hide(Vector scores, const bool* seen, float hidden_score, auto io) {
  const hn::RebindToSigned<Tag> words;
  const auto flags = hn::PromoteTo(words, load_bytes(reinterpret_cast<const std::uint8_t*>(seen), io));
  return hn::IfThenElse(hn::RebindMask(kTag, hn::Eq(flags, hn::Zero(words))), splat(hidden_score), scores);
}

// Of a query that has some.
struct Masks {
  // A mask of NaN hides nothing.
  HWY_INLINE auto visible(Int key, auto io) const {
    Vector sum = scoring.mask_step == 0 ? splat(*query.mask) : io.load(query.mask + key);
    if (query.seen != nullptr) sum += hide(splat(0), query.seen + key, scoring.hidden_score, io);
    return hn::Not(io.keep(sum) <= splat(Scoring::kHidden));
  }

  const Query& query;
  const Scoring& scoring;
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
    const Masks masks{query, scoring};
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
  Vector peaks = splat(query.peak);
  const auto update = [&](const auto& step) HWY_ATTR {
    for_vectors(keys.size(), [&](Int at, auto io) HWY_ATTR {
      Whole::store(step(io.load(scores + at, -kInfinity), keys.begin + at, io), scores + at);
    });
  };
  const auto noted = [&](Vector x) HWY_ATTR {
    peaks = hn::Max(peaks, x);
    return x;
  };
  if (const float softcap = scoring.softcap; softcap != 0) {
    update([&](Vector x, Int, auto) HWY_ATTR { return splat(softcap) * tanh(x); });
  }
  if (const bool* seen = query.seen; seen != nullptr) {
    const float hidden_score = scoring.hidden_score;
    update([&](Vector x, Int key, auto io) HWY_ATTR { return hide(x, seen + key, hidden_score, io); });
  }
  if (const float* mask = query.mask; mask != nullptr && scoring.mask_step != 0) {
    update([&](Vector x, Int key, auto io) HWY_ATTR { return noted(x + io.load(mask + key)); });
  } else if (mask != nullptr && *mask != 0) {
    update([&](Vector x, Int, auto) HWY_ATTR { return noted(x + splat(*mask)); });
  } else {
    const auto higher = [](Vector a, Vector b) HWY_ATTR { return hn::Max(a, b); };
    peaks = fold_vectors(
        keys.size(), peaks,
        [&](Vector peak, Int at, auto io) HWY_ATTR { return higher(peak, io.load(scores + at, -kInfinity)); }, higher);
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

// In double, since a sink may be far above the peak.
float reciprocal_with_sink(const Query& query) {
  return static_cast<float>(1 / (query.total + kLift * std::exp(static_cast<double>(query.sink) - query.peak)));
}

HWY_FLATTEN bool normalize(std::span<const Query> queries, Int depth) {
  Vector zero_if_finite = splat(0);
  for (const Query& query : queries) {
    const Vector factor = splat(query.sink == -kInfinity ? 1 / query.total : reciprocal_with_sink(query));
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
