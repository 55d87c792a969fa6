#pragma once

#include <array>
#include <cstdint>

#include "kernels/gpu/jobs/team.h"
#include "kernels/gpu/jobs/view.h"

namespace flatrun::kernels::gpu::jobs {

// Operands: the target, the source.
template <class Word>
struct Copy {
  FLATRUN_PORTABLE void operator()(const Operands& data, Index item) const {
    data.at<Word>(0)[to(item)] = data.at<Word>(1)[from(item)];
  }

  View to;
  View from;
};

// Operands: the target, of which an item is one Quad.
struct Clear {
  FLATRUN_PORTABLE void operator()(const Operands& data, Index item) const { data.at<Quad>(0)[item] = {}; }
};

// Transposes matrices of 4-byte elements through shared memory, so that both reads and writes are contiguous.
// Operands: the target, the source. An item is a tile.
struct TransposeTiles {
  static constexpr int kSide = 32;
  // The spare column puts a column's elements in different banks.
  using Tile = std::array<std::array<std::uint32_t, kSide + 1>, kSide>;

  template <class Team>
  FLATRUN_PORTABLE void operator()(const Team& team, const Operands& data, Index item) const {
    const Divisor::Result across = column_tiles.divide(item);
    const Divisor::Result down = row_tiles.divide(across.quotient);
    const Index top = down.remainder * kSide;
    const Index left = across.remainder * kSide;
    const auto* source = data.at<std::uint32_t>(1) + source_matrix(down.quotient);
    auto* target = data.at<std::uint32_t>(0) + target_matrix(down.quotient);
    Tile& tile = *shared<Tile>(team);
    share_out(team, kSide * kSide, [&](Index i) {
      const Index row = top + i / kSide;
      const Index column = left + i % kSide;
      if (row < rows && column < columns) tile[i / kSide][i % kSide] = source[row * row_stride + column];
    });
    share_out(team, kSide * kSide, [&](Index i) {
      const Index row = top + i % kSide;
      const Index column = left + i / kSide;
      if (row < rows && column < columns) target[column * column_stride + row] = tile[i % kSide][i / kSide];
    });
  }

  Index rows;  // of a source matrix
  Index columns;
  Index row_stride;     // in the source
  Index column_stride;  // in the target
  Divisor row_tiles;
  Divisor column_tiles;
  View target_matrix;
  View source_matrix;
};

}  // namespace flatrun::kernels::gpu::jobs
