// Convolution and pooling with one thread for each element of the result, which is operand 0. Operand 1 is the image.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "kernels/formulas.h"
#include "kernels/gpu/jobs/view.h"
#include "ops/primitives/layers.h"

namespace flatrun::kernels::gpu::jobs {

// Always over three axes; the first ones may have extent 1.
struct Window {
  static constexpr int kAxes = 3;

  struct Axis {
    // How many taps lie before a coordinate.
    FLATRUN_PORTABLE Index taps_before(Index coordinate, Index origin) const {
      if (coordinate <= origin) return 0;
      return std::min(dilation.divide(coordinate - origin - 1).quotient + 1, size);
    }

    Index extent = 1;
    Index padded_end = 1;  // where the padding that counts in a padded mean ends
    Divisor positions;
    Index size = 1;
    Index stride = 1;
    Divisor dilation;
    Index before = 0;
  };

  // Calls visit(tap, pixel) for each cell in the image, and returns the number of cells in it or its padding.
  template <class Visit>
  FLATRUN_PORTABLE Index for_each_cell(Index position, const Visit& visit) const {
    std::array<Index, kAxes> origin;
    std::array<Index, kAxes> begin;
    std::array<Index, kAxes> end;
    Index padded_cells = 1;
    FLATRUN_UNROLL
    for (int i = kAxes - 1; i >= 0; --i) {
      const auto [rest, coordinate] = axes[i].positions.divide(position);
      position = rest;
      origin[i] = coordinate * axes[i].stride - axes[i].before;
      begin[i] = axes[i].taps_before(0, origin[i]);
      end[i] = axes[i].taps_before(axes[i].extent, origin[i]);
      padded_cells *= axes[i].taps_before(axes[i].padded_end, origin[i]);
    }
    FLATRUN_UNROLL_BY(1)
    for (Index z = begin[0]; z < end[0]; ++z) {
      const Index plane = position * axes[0].extent + origin[0] + z * axes[0].dilation.value();
      FLATRUN_UNROLL_BY(1)
      for (Index y = begin[1]; y < end[1]; ++y) {
        const Index row = plane * axes[1].extent + origin[1] + y * axes[1].dilation.value();
        FLATRUN_UNROLL_BY(3)
        for (Index x = begin[2]; x < end[2]; ++x) {
          visit((z * axes[1].size + y) * axes[2].size + x,
                row * axes[2].extent + origin[2] + x * axes[2].dilation.value());
        }
      }
    }
    return padded_cells;
  }

  std::array<Axis, kAxes> axes;
};

// For what the library declines. Operand 2 is the weights, as [taps, channels of a group, filters].
template <class T>
struct Conv {
  FLATRUN_PORTABLE void operator()(const Operands& data, Index item) const {
    if (only_for_nan && !std::isnan(data.at<T>(0)[item])) return;
    const Divisor::Result at = filters.divide(item);
    const T* image = data.at<T>(1) + filters_of_group.divide(at.remainder).quotient * depth;
    const T* weights = data.at<T>(2) + at.remainder;
    T total = 0;
    window.for_each_cell(at.quotient, [&](Index tap, Index pixel) {
      FLATRUN_UNROLL_BY(1)
      for (Index c = 0; c < depth; ++c) {
        total += image[pixel * channels + c] * weights[(tap * depth + c) * filters.value()];
      }
    });
    data.at<T>(0)[item] = total;
  }

  Window window;
  Index channels;
  Index depth;  // channels of a group
  Divisor filters;
  Divisor filters_of_group;
  bool only_for_nan = false;  // leaves the other results as they are
};

// One filter for each channel, four channels to an item. Further operands: the weights [taps, channels], the bias.
struct Depthwise {
  FLATRUN_PORTABLE void operator()(const Operands& data, Index item) const {
    const Divisor::Result at = quads.divide(item);
    Quad total = has_bias ? data.at<Quad>(3)[at.remainder] : Quad{};
    window.for_each_cell(at.quotient, [&](Index tap, Index pixel) {
      const Quad x = data.at<Quad>(1)[pixel * quads.value() + at.remainder];
      const Quad weight = data.at<Quad>(2)[tap * quads.value() + at.remainder];
      FLATRUN_UNROLL
      for (int i = 0; i < 4; ++i) total[i] += x[i] * weight[i];
    });
    FLATRUN_UNROLL
    for (int i = 0; i < 4; ++i) total[i] = apply<ops::UnaryOp::kClip>(total[i], low, high);
    data.at<Quad>(0)[item] = total;
  }

  Window window;
  Divisor quads;
  bool has_bias;
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
};

template <class T>
struct Pool {
  FLATRUN_PORTABLE void operator()(const Operands& data, Index item) const {
    const Divisor::Result at = channels.divide(item);
    T total = op == ops::PoolOp::kMax ? std::numeric_limits<T>::quiet_NaN() : 0;
    Index cells = 0;
    const Index padded_cells = window.for_each_cell(at.quotient, [&](Index, Index pixel) {
      const T x = data.at<T>(1)[pixel * channels.value() + at.remainder];
      total = op == ops::PoolOp::kMax ? larger_number(total, x) : total + x;
      ++cells;
    });
    if (op == ops::PoolOp::kMax && cells == 0) total = std::numeric_limits<T>::lowest();
    if (op == ops::PoolOp::kMean) total /= static_cast<T>(cells);
    if (op == ops::PoolOp::kPaddedMean) total /= static_cast<T>(padded_cells);
    data.at<T>(0)[item] = total;
  }

  ops::PoolOp op;
  Window window;
  Divisor channels;
};

// Max pooling of float32, four channels to an item.
struct MaxPool {
  FLATRUN_PORTABLE void operator()(const Operands& data, Index item) const {
    const Divisor::Result at = quads.divide(item);
    Quad best;
    FLATRUN_UNROLL
    for (int i = 0; i < 4; ++i) best[i] = std::numeric_limits<float>::lowest();
    bool is_first = true;
    window.for_each_cell(at.quotient, [&](Index, Index pixel) {
      const Quad x = data.at<Quad>(1)[pixel * quads.value() + at.remainder];
      FLATRUN_UNROLL
      for (int i = 0; i < 4; ++i) best[i] = is_first ? x[i] : larger_number(best[i], x[i]);
      is_first = false;
    });
    data.at<Quad>(0)[item] = best;
  }

  Window window;
  Divisor quads;
};

}  // namespace flatrun::kernels::gpu::jobs
