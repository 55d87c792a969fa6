// For kernels that work along one axis of an array seen as [outer, extent, inner].
#pragma once

#include <algorithm>

#include "graph/tensor/shape.h"
#include "kernels/thread_pool.h"

namespace flatrun::kernels::cpu {

// How many lines a SIMD kernel takes together when it works along an axis other than the last.
inline constexpr Int kMostColumns = 512;

// Up to kMost neighbouring lines along the axis. Working on them together reads memory in order.
struct Lanes {
  Int first;    // the offset of the first line's first element
  Int reduced;  // the same in an array whose axis has extent 1
  Int count;
};

template <Int kMost, class Work>
void for_lanes(ThreadPool& threads, const AxisSplit& x, Int cost_per_element, const Work& work) {
  const Int groups = ceil_divide(x.inner, kMost);
  threads.for_ranges(x.outer * groups, x.extent * std::min(x.inner, kMost) * cost_per_element, [&](Int begin, Int end) {
    Int outer = begin / groups;
    Int inner = begin % groups * kMost;
    for (Int group = begin; group < end; ++group) {
      work(Lanes{outer * x.extent * x.inner + inner, outer * x.inner + inner, std::min(kMost, x.inner - inner)});
      inner += kMost;
      if (inner >= x.inner) {
        inner = 0;
        ++outer;
      }
    }
  });
}

}  // namespace flatrun::kernels::cpu
