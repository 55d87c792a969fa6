#pragma once

#include <array>

#include "kernels/gpu/jobs/elementwise.h"
#include "ops/primitives/indexing.h"

namespace flatrun::kernels::gpu::jobs {

// The position that an index stands for. If there is none, that is reported, and the result is negative.
FLATRUN_PORTABLE Int checked(Int index, Int extent, ops::Negatives negatives, const Operands& data) {
  const Int position = resolve_index(index, extent, negatives);
  if (position < 0) data.report(Fault::kIndex, index, extent);
  return position;
}

// Operands: the result [outer, count, inner], the table [outer, extent, inner], the indices [count].
template <class Word>
struct Gather {
  FLATRUN_PORTABLE void operator()(const Operands& data, Index item) const {
    const auto [row, column] = inner.divide(item);
    const auto [outer, i] = count.divide(row);
    const auto position = static_cast<Index>(checked(data.at<Int>(2)[i], extent, negatives, data));
    data.at<Word>(0)[item] =
        position < 0 ? Word{} : data.at<Word>(1)[(outer * extent + position) * inner.value() + column];
  }

  Index extent;
  Divisor count;
  Divisor inner;
  ops::Negatives negatives;
};

// Operands: the positions, the coordinates.
struct LinearIndex {
  FLATRUN_PORTABLE void operator()(const Operands& data, Index item) const {
    Int position = 0;
    for (int axis = 0; axis < rank; ++axis) {
      position =
          position * extents[axis] + checked(data.at<Int>(1)[item * rank + axis], extents[axis], negatives, data);
    }
    data.at<Int>(0)[item] = position;
  }

  int rank;
  ops::Negatives negatives;
  std::array<Int, kMaxRank> extents;
};

// Operands: the table [extent, inner], which is updated in place, the indices [count], the updates [count, inner].
// An item owns one column of every n-th row, and goes through the updates in order. So repeated indices give the
// CPU's result, which atomics would not.
template <class T>
struct Scatter {
  FLATRUN_PORTABLE void operator()(const Operands& data, Index item) const {
    const auto [owner, column] = inner.divide(item);
    for (Index i = 0; i < count; ++i) {
      const auto row = static_cast<Index>(checked(data.at<Int>(1)[i], extent, ops::Negatives::kFail, data));
      if (row < 0 || owners.divide(row).remainder != owner) continue;
      T& element = data.at<T>(0)[row * inner.value() + column];
      const std::array update{data.at<T>(2)[i * inner.value() + column]};
      std::array result = scatter.combines ? std::array{element} : update;
      if (scatter.combines) combine(scatter.op, result, update, data);
      element = result[0];
    }
  }

  ops::Scatter scatter;
  Index extent;
  Index count;
  Divisor inner;
  Divisor owners;
};

}  // namespace flatrun::kernels::gpu::jobs
