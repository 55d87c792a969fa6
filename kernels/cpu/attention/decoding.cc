// Each group of heads has its visible keys cut into segments, so that threads get even shares however few groups there
// are. The segments' softmaxes are then merged. The cuts, and so the results, do not depend on the count of threads.
#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>

#include "kernels/cpu/attention/methods.h"

namespace flatrun::kernels::cpu::simd {
namespace {

constexpr Int kMostSegments = 8;
constexpr Int kKeysWorthASegment = 64;
constexpr Int kGap = 16;      // floats between two threads' scores, so that they share no cache line
constexpr Int kKeyUnit = 16;  // segments are multiples of this

struct Plan {
  Plan(const AttentionGeometry& geometry, int threads)
      : groups(geometry.samples * geometry.heads / geometry.group),
        rows(geometry.group * geometry.queries),
        segments(static_cast<Int>(
            std::bit_ceil<std::uint64_t>(std::min(ceil_divide(geometry.keys, kKeysWorthASegment), kMostSegments)))),
        score_stride(std::max(ceil_divide(geometry.keys, kMostSegments), kKeysWorthASegment) + kKeyUnit +
                     ScoreRows::kSpare),
        queries_at(scratch.add(groups * rows * segments, sizeof(Query))),
        sums_at(scratch.add(groups * rows * segments, geometry.value_depth * sizeof(float))),
        part_scores(std::max(checked_multiply(rows, score_stride), geometry.keys + ScoreRows::kSpare) + kGap),
        scores_at(scratch.add(part_scores, threads * sizeof(float))) {}

  ScratchLayout scratch;
  Int groups;
  Int rows;  // the queries of a group's heads
  Int segments;
  Int score_stride;
  std::size_t queries_at;  // [groups, segments, rows]
  std::size_t sums_at;     // the same, for all but the first segment, which has its sums in the result
  Int part_scores;         // for each thread
  std::size_t scores_at;
};

class Decoding {
 public:
  explicit Decoding(const AttentionCall& call)
      : call_(call), geometry_(call.geometry), plan_(geometry_, call.context.threads.size()) {}

  void run() const {
    ThreadPool& threads = call_.context.threads;
    // Reading a row costs about as much as using it for several queries.
    const Int cost = geometry_.keys * (geometry_.depth + geometry_.value_depth) * (plan_.rows + 4) / 8;
    threads.for_parts(plan_.groups * plan_.segments, cost / plan_.segments,
                      [&](Int begin, Int end, Int part) { attend({begin, end}, scores(part)); });
    threads.for_parts(plan_.groups, plan_.rows * plan_.segments * geometry_.value_depth / 8,
                      [&](Int begin, Int end, Int part) {
                        for (Int group = begin; group < end; ++group) merge(group, scores(part));
                      });
  }

 private:
  struct Segment {
    std::span<Query> queries;
    HeadCache cache;
    Range keys;
  };

  template <class T>
  T* scratch(std::size_t offset) const {
    return reinterpret_cast<T*>(call_.context.scratch + offset);
  }
  float* scores(Int part) const { return scratch<float>(plan_.scores_at) + part * plan_.part_scores; }
  // An item is one segment of one group.
  std::span<Query> queries_of(Int item) const {
    return {scratch<Query>(plan_.queries_at) + item * plan_.rows, static_cast<std::size_t>(plan_.rows)};
  }

  std::span<Query> start_queries(Int item) const {
    const std::span<Query> queries = queries_of(item);
    const Int first_head = item / plan_.segments * geometry_.group;
    for (Int head = 0; head < geometry_.group; ++head) {
      call_.start_queries(first_head + head, 0, queries.subspan(head * geometry_.queries, geometry_.queries));
    }
    for (Int row = 0; row < plan_.rows && item % plan_.segments > 0; ++row) {
      queries[row].sums = scratch<float>(plan_.sums_at) + (item * plan_.rows + row) * geometry_.value_depth;
    }
    return queries;
  }

  // `visible` has the keys of the last item's group, unless `is_first`, and is brought up to date.
  Segment start_segment(Int item, bool is_first, Range& visible) const {
    const std::span<Query> queries = start_queries(item);
    const Int index = item % plan_.segments;
    if (index == 0 || is_first) visible = call_.visible_keys(queries);
    return {queries, call_.cache_of(item / plan_.segments * geometry_.group),
            visible.share(index, plan_.segments, kKeyUnit)};
  }

  // Each segment is started a step early, so that its keys can be fetched.
  void attend(Range items, float* scores) const {
    Range visible{};
    Segment next = start_segment(items.begin, /*is_first=*/true, visible);
    for (Int item = items.begin + 1; item <= items.end; ++item) {
      const auto [queries, cache, keys] =
          std::exchange(next, item < items.end ? start_segment(item, /*is_first=*/false, visible) : Segment{});
      call_.attend_in_place(queries, cache, keys, {scores, plan_.score_stride}, {next.cache.keys, next.keys});
    }
  }

  void merge(Int group, float* spare) const {
    const std::span<Query> queries = queries_of(group * plan_.segments);
    for (Int segment = 1; segment < plan_.segments; ++segment) {
      const std::span<const Query> others = queries_of(group * plan_.segments + segment);
      for (Int row = 0; row < plan_.rows; ++row) {
        call_.setup.softmax.merge(queries[row], others[row], geometry_.value_depth);
      }
    }
    call_.finish(queries, call_.cache_of(group * geometry_.group), spare);
  }

  const AttentionCall& call_;
  const AttentionGeometry& geometry_;
  Plan plan_;
};

}  // namespace

AttentionMethod decoding_attention() {
  return {[](const AttentionGeometry& geometry, int threads) { return Plan(geometry, threads).scratch.bytes(); },
          [](const AttentionCall& call) { Decoding(call).run(); }};
}

}  // namespace flatrun::kernels::cpu::simd
