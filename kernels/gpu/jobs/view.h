// Index arithmetic.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "graph/tensor/shape.h"
#include "kernels/gpu/launch.h"

namespace flatrun::kernels::gpu::jobs {

// Divides by multiplying, after Granlund and Montgomery: a GPU has no instruction for integer division.
class Divisor {
 public:
  struct Result {
    Index quotient;
    Index remainder;
  };

  constexpr Divisor(Int divisor = 1)
      : divisor_(static_cast<Index>(divisor > 1 ? divisor : 1)),
        shift_(std::bit_width(static_cast<std::uint32_t>(divisor_ - 1))),
        multiplier_(static_cast<std::uint32_t>((((Int{1} << shift_) - divisor_) << 32) / divisor_ + 1)) {}

  FLATRUN_PORTABLE Index value() const { return divisor_; }

  // For dividends that are not negative.
  FLATRUN_PORTABLE Result divide(Index dividend) const {
    const auto n = static_cast<std::uint32_t>(dividend);
    const auto high = static_cast<std::uint32_t>(std::uint64_t{n} * multiplier_ >> 32);
    const auto quotient = static_cast<Index>((high + n) >> shift_);
    return {quotient, dividend - quotient * divisor_};
  }

 private:
  Index divisor_;
  int shift_;
  std::uint32_t multiplier_;
};

// Maps a row-major position within some shape to an offset in a strided array.
class View {
 public:
  static constexpr int kMostAxes = 8;

  // The identity.
  View() = default;

  // Axes are merged where the strides allow, so a dense array costs no division.
  View(const Shape& shape, const Ints& strides, Int offset = 0) : offset_(static_cast<Index>(offset)) {
    int count = 0;
    for (Int axis = std::ssize(shape) - 1; axis >= 0; --axis) {
      if (shape[axis] == 1) continue;
      if (count > 0 && strides[axis] == Int{strides_[last_]} * extents_[last_].value()) {
        extents_[last_] = extents_[last_].value() * shape[axis];
      } else {
        last_ = count++;
        extents_.at(last_) = shape[axis];
        strides_[last_] = static_cast<Index>(strides[axis]);
      }
    }
  }

  FLATRUN_PORTABLE Index operator()(Index position) const {
    Index offset = offset_;
    FLATRUN_UNROLL_BY(1)
    for (int axis = 0; axis < last_; ++axis) {
      const auto [rest, coordinate] = extents_[axis].divide(position);
      offset += coordinate * strides_[axis];
      position = rest;
    }
    return offset + position * strides_[last_];
  }

  bool is_identity() const { return offset_ == 0 && last_ == 0 && strides_[0] == 1; }

 private:
  Index offset_ = 0;
  int last_ = 0;
  std::array<Divisor, kMostAxes> extents_;  // innermost first
  std::array<Index, kMostAxes> strides_{1};
};

// The lines along the middle axis of an array seen as [outer, extent, inner]. They are numbered as [outer, inner].
struct Lines {
  explicit Lines(const AxisSplit& split) : extent(static_cast<Index>(split.extent)), inner(split.inner) {}

  FLATRUN_PORTABLE Index start(Index line) const {
    const auto [outer, column] = inner.divide(line);
    return outer * extent * inner.value() + column;
  }
  FLATRUN_PORTABLE Index stride() const { return inner.value(); }

  Index extent;
  Divisor inner;
};

// The widest access that one thread can make.
struct alignas(16) Quad {
  FLATRUN_PORTABLE float& operator[](int lane) { return lanes[lane]; }
  FLATRUN_PORTABLE float operator[](int lane) const { return lanes[lane]; }

  std::array<float, 4> lanes;
};

}  // namespace flatrun::kernels::gpu::jobs
