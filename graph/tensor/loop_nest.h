// Walking several strided arrays in step.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <vector>

#include "graph/tensor/shape.h"

namespace flatrun {

// A loop over a shape, with N arrays that each have their own strides. Axes are merged wherever every array allows,
// and the caller's inner loop runs along the last one, so no coordinate is computed per element.
template <std::size_t N>
class LoopNest {
 public:
  using Offsets = std::array<Int, N>;

  LoopNest(const Shape& shape, const std::array<Ints, N>& strides) : size_(element_count(shape)) {
    for (std::size_t i = 0; i < shape.size(); ++i) {
      if (shape[i] == 1) continue;
      Axis axis{shape[i], {}};
      bool merges = !axes_.empty();
      for (std::size_t k = 0; k < N; ++k) {
        axis.strides[k] = strides[k][i];
        merges = merges && axes_.back().strides[k] == axis.strides[k] * axis.extent;
      }
      if (merges) {
        axes_.back() = {axes_.back().extent * axis.extent, axis.strides};
      } else {
        axes_.push_back(axis);
      }
    }
    if (axes_.empty()) axes_.push_back({1, {}});
  }

  Int size() const { return size_; }
  Int row_length() const { return axes_.back().extent; }
  const Offsets& row_strides() const { return axes_.back().strides; }

  // Calls row(position, offsets, length) for each run along the last axis within the positions [begin, end).
  // Positions count in row-major order; `offsets` locate the run's first element in each array.
  template <class Row>
  void for_each_row(Int begin, Int end, const Row& row) const {
    if (begin >= end) return;
    const int last = static_cast<int>(axes_.size()) - 1;
    std::array<Int, kMaxRank> index;  // set below for the axes in use
    Offsets offsets{};
    Int rest = begin;
    for (int axis = last; axis >= 0; --axis) {
      index[axis] = rest == 0 ? 0 : rest % axes_[axis].extent;
      rest = rest == 0 ? 0 : rest / axes_[axis].extent;
      advance(offsets, axis, index[axis]);
    }
    for (Int position = begin;;) {
      const Int length = std::min(row_length() - index[last], end - position);
      row(position, offsets, length);
      position += length;
      if (position == end) return;
      advance(offsets, last, -index[last]);
      index[last] = 0;
      for (int axis = last - 1; axis >= 0; --axis) {
        advance(offsets, axis, 1);
        if (++index[axis] < axes_[axis].extent) break;
        advance(offsets, axis, -index[axis]);
        index[axis] = 0;
      }
    }
  }

  // Calls element(position, offsets) for each of the positions [begin, end).
  template <class Element>
  void for_each(Int begin, Int end, const Element& element) const {
    for_each_row(begin, end, [&](Int position, Offsets offsets, Int length) {
      for (Int i = 0; i < length; ++i) {
        element(position + i, offsets);
        for (std::size_t k = 0; k < N; ++k) offsets[k] += row_strides()[k];
      }
    });
  }

 private:
  struct Axis {
    Int extent;
    Offsets strides;
  };

  void advance(Offsets& offsets, int axis, Int steps) const {
    for (std::size_t k = 0; k < N; ++k) offsets[k] += steps * axes_[axis].strides[k];
  }

  std::vector<Axis> axes_;
  Int size_;
};

}  // namespace flatrun
