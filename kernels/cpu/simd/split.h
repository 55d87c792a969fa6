// Cutting work into parts, for threads and for the cache.
#pragma once

#include <utility>

#include "graph/shape.h"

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
  // `cycles` is what one thread would take. The bytes are read by each thread that has any of the rows or panels.
  static Split choose(Int threads, Int rows, Int panels, double cycles, double row_bytes, double panel_bytes);

  Int tasks() const { return row_parts * panel_parts; }
  // A task's rows, then its panels.
  std::pair<Range, Range> part(Int task, Int rows, Int panels) const;

  Int row_parts = 1;
  Int panel_parts = 1;
};

// Of one core's second-level cache.
Int cache_bytes();

}  // namespace flatrun::kernels::cpu::simd
