// One run of attention, with the parts that its two methods share.
#pragma once

#include <cstddef>
#include <span>

#include "kernels/cpu/attention/cache_steps.h"
#include "kernels/cpu/attention/geometry.h"
#include "kernels/cpu/gemm/microkernel.h"
#include "kernels/kernel.h"

namespace flatrun::kernels::cpu::simd {

// What is the same at every length.
struct AttentionSetup {
  ops::Attention attention;  // its views are not read
  CacheSteps keys;
  CacheSteps values;
  SoftmaxSteps softmax = SoftmaxSteps::best();
  Tiles tiles = Tiles::best();
};

// What one head attends to.
struct HeadCache {
  CacheRows keys;
  CacheRows values;
  const bool* used;  // null if all rows are
};

struct AttentionCall {
  // Heads are counted through the batch.
  HeadCache cache_of(Int head) const;
  // Sets up a head's queries from `first` on, with their sums in the result.
  void start_queries(Int head, Int first, std::span<Query> queries) const;

  Range visible_keys(std::span<const Query> queries) const;
  void weigh(std::span<Query> queries, Range keys, ScoreRows scores) const;
  // Gives new queries these keys, straight from the cache, and then fetches `next`.
  void attend_in_place(std::span<Query> queries, const HeadCache& cache, Range keys, ScoreRows scores,
                       ReadAhead next) const;
  // Turns sums into results. `spare` has room for one row of scores with all the keys.
  void finish(std::span<Query> queries, const HeadCache& cache, float* spare) const;

  const AttentionSetup& setup;
  const AttentionGeometry& geometry;
  const Context& context;

 private:
  Scoring scoring() const;
  void mix_used(std::span<const Query> queries, const HeadCache& cache, Range keys, ScoreRows weights,
                ReadAhead& ahead) const;
  void attend_carefully(const Query& original, const HeadCache& cache, float* scores) const;
};

// A way to compute attention. Its scratch memory does not shrink as any extent grows.
struct AttentionMethod {
  std::size_t (*scratch_bytes)(const AttentionGeometry&, int threads);
  void (*run)(const AttentionCall&);
};

// Lays out arrays in scratch memory, each on cache lines of its own.
class ScratchLayout {
 public:
  // Returns the array's offset.
  std::size_t add(Int count, std::size_t element_bytes);
  std::size_t bytes() const { return bytes_; }

 private:
  Int bytes_ = 0;
};

}  // namespace flatrun::kernels::cpu::simd
