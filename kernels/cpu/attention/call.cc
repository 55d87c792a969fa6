#include "kernels/cpu/attention/call.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "graph/base/interruption.h"
#include "graph/base/memory.h"

namespace flatrun::kernels::cpu::simd {

using ops::Attention;

namespace {

// Null if the input is absent.
template <class T>
const T* row_of(const AttentionCall& call, Attention::Input input, Int head, Int row) {
  if (input >= call.context.inputs.size()) return nullptr;
  const AttentionGeometry::Layout& layout = call.geometry.inputs[input];
  return call.context.input<T>(input) + call.geometry.start(layout, head) + row * layout.row_stride;
}

// The end of the range if no flag in it has this value.
Int find_flag(const bool* flags, Range range, bool value) {
  const void* found = std::memchr(flags + range.begin, static_cast<int>(value), range.size());
  return found == nullptr ? range.end : static_cast<const bool*>(found) - flags;
}

}  // namespace

HeadCache AttentionCall::cache_of(Int head) const {
  const auto rows = [&](Attention::Input input, Int depth, Int element_bytes) {
    const AttentionGeometry::Layout& layout = geometry.inputs[input];
    return CacheRows{context.input(input) + geometry.start(layout, head) * element_bytes, layout.row_stride, depth,
                     element_bytes};
  };
  return {rows(Attention::kKeys, geometry.depth, setup.keys.element_bytes),
          rows(Attention::kValues, geometry.value_depth, setup.values.element_bytes),
          row_of<bool>(*this, Attention::kUsed, head, 0)};
}

void AttentionCall::start_queries(Int head, Int first, std::span<Query> queries) const {
  Query start{
      .elements = row_of<float>(*this, Attention::kQueries, head, first),
      .mask = row_of<float>(*this, Attention::kMask, head, first),
      .seen = row_of<bool>(*this, Attention::kSeen, head, first),
      .sums = context.output<float>() + geometry.start(geometry.result, head) + first * geometry.result.row_stride};
  if (!setup.attention.sinks.empty()) start.sink = static_cast<float>(setup.attention.sinks[head % geometry.heads]);
  for (Int row = 0; row < std::ssize(queries); ++row) {
    Query& query = queries[row] = start;
    query.elements += row * geometry.inputs[Attention::kQueries].row_stride;
    query.mask += row * geometry.inputs[Attention::kMask].row_stride;  // which is 0 for an absent one
    query.seen += row * geometry.inputs[Attention::kSeen].row_stride;
    query.sums += row * geometry.result.row_stride;
  }
}

Scoring AttentionCall::scoring() const {
  return {static_cast<float>(setup.attention.softcap), static_cast<float>(setup.attention.hidden_score),
          geometry.mask_step, geometry.value_depth};
}

Range AttentionCall::visible_keys(std::span<const Query> queries) const {
  note_work(std::ssize(queries) * geometry.keys / 8);
  return setup.softmax.visible_keys(queries, scoring(), geometry.keys);
}

void AttentionCall::weigh(std::span<Query> queries, Range keys, ScoreRows scores) const {
  note_work(std::ssize(queries) * keys.size() * (geometry.depth + geometry.value_depth));
  setup.softmax.weigh(queries, scoring(), keys, scores);
}

// From one row that is left out to the next, so that no row needs a test of its own.
void AttentionCall::mix_used(std::span<const Query> queries, const HeadCache& cache, Range keys, ScoreRows weights,
                             ReadAhead& ahead) const {
  for (const Query& query : queries) std::fill_n(query.sums, geometry.value_depth, 0);
  if (cache.used == nullptr) return setup.values.mix(queries, cache.values, keys, weights, ahead);
  for (Range run{keys.begin, keys.begin}; run.end < keys.end;) {
    run.begin = find_flag(cache.used, {run.end, keys.end}, true);
    run.end = find_flag(cache.used, {run.begin, keys.end}, false);
    setup.values.mix(queries, cache.values, run, {weights.start + (run.begin - keys.begin), weights.stride}, ahead);
  }
}

void AttentionCall::attend_in_place(std::span<Query> queries, const HeadCache& cache, Range keys, ScoreRows scores,
                                    ReadAhead next) const {
  ReadAhead values(cache.values, keys);
  setup.keys.score(queries, cache.keys, keys, static_cast<float>(setup.attention.scale), scores, values);
  weigh(queries, keys, scores);
  mix_used(queries, cache, keys, scores, next);
}

// With all the keys, and in an order in which nothing overflows that would not in the formula.
void AttentionCall::attend_carefully(const Query& original, const HeadCache& cache, float* scores) const {
  const auto scale = static_cast<float>(setup.attention.scale);
  const bool scales_first = std::abs(scale) < 1;
  std::array<float, Attention::kMostDepth> scaled{};
  std::ranges::transform(std::span(original.elements, geometry.depth), scaled.begin(),
                         [&](float x) { return scales_first ? x * scale : x; });
  // The weights stand in for the sums, until they are normalised.
  Query query{scaled.data(), original.mask, original.seen, scores, original.sink};
  const std::span one(&query, 1);
  const Range keys{0, geometry.keys};
  ReadAhead nothing;
  setup.keys.score(one, cache.keys, keys, scales_first ? 1 : scale, {scores, 0}, nothing);
  weigh(one, keys, {scores, 0});
  setup.softmax.normalize(one, geometry.keys);
  const bool vanishes = setup.attention.gives_zeros(query.total);
  if (vanishes) std::fill_n(scores, geometry.keys, 0);
  query.sums = original.sums;
  mix_used(one, cache, keys, {scores, 0}, nothing);
  // A weight of NaN spoils the result even if its row is not used.
  if (!vanishes && std::isnan(scores[0])) std::fill_n(query.sums, geometry.value_depth, scores[0]);
}

void AttentionCall::finish(std::span<Query> queries, const HeadCache& cache, float* spare) const {
  for (Query& query : queries) {
    if (query.total == 0 && setup.attention.gives_zeros(0)) query.total = 1;
  }
  const bool are_finite = setup.softmax.normalize(queries, geometry.value_depth);
  const auto is_finite = [](float x) { return std::isfinite(x); };
  for (const Query& query : queries) {
    // The keys that were skipped have no weight only beside one whose score is far above theirs.
    const bool skipped_too_soon = query.keys_taken < geometry.keys && query.peak <= Scoring::kHidden / 2;
    if (skipped_too_soon || !(are_finite || std::all_of(query.sums, query.sums + geometry.value_depth, is_finite))) {
      attend_carefully(query, cache, spare);
    }
  }
}

std::size_t ScratchLayout::add(Int count, std::size_t element_bytes) {
  const Int offset = bytes_;
  const Int size = checked_multiply(count, static_cast<Int>(element_bytes));
  bytes_ = checked_add(bytes_, static_cast<Int>(round_up(size, kAlignment)));
  return offset;
}

}  // namespace flatrun::kernels::cpu::simd
