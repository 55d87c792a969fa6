// Cutting work into parts, for threads and for the cache.
#pragma once

#include <utility>

#include "graph/tensor/shape.h"

namespace flatrun::kernels::cpu::simd {

struct Range {
  Int begin;
  Int end;

  Int size() const { return end - begin; }
  // One of `count` shares, which are as equal as multiples of `unit` can be. So one may be empty, or nearly a unit
  // longer than the mean.
  Range share(Int index, Int count, Int unit = 1) const;
};

// How threads share out a result, by rows and by panels.
struct Split {
  // Rough costs, in cycles.
  struct Work {
    Int rows;
    Int panels;
    double multiplying;
    double sharing_rows;  // what is added if threads share rows: kernels before and after this one split by rows
    double weights;       // what a thread would spend on all the panels, however few its rows
  };

  // Of a byte: from another core's cache, and of weights that are prefetched.
  static constexpr double kRemoteByte = 1. / 8;
  static constexpr double kWeightByte = 1. / 32;

  static Split choose(Int threads, const Work& work);

  Int tasks() const { return row_parts * panel_parts; }
  // A task's rows, then its panels.
  std::pair<Range, Range> part(Int task, Int rows, Int panels) const;

  Int row_parts = 1;
  Int panel_parts = 1;
};

// Of one core's second-level cache.
Int cache_bytes();

}  // namespace flatrun::kernels::cpu::simd
