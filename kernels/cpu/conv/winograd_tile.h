// One tile of a Winograd convolution, and whether the method is accurate for it.
//
// Every result of a tile is made from all its pixels, so its rounding error follows the whole tile, where a direct
// sum's follows only its window. Both are measured as energy: the sum of the squared values, each times the importance
// of its channel. A tile that has far more than one of its windows, or no finite amount, is summed directly.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>

#include "graph/tensor/shape.h"

namespace flatrun::kernels::cpu::simd {

struct WinogradTile {
  static constexpr Int kMostPixels = 36;

  // Of energies, so the error may be 64 times as large. A no-data value of -9999 among values near 1 is beyond it up to
  // 2,700 channels.
  static constexpr float kMostRatio = 4096;

  static bool is_accurate(float tile_energy, float window_energy) {
    return tile_energy <= kMostRatio * window_energy && tile_energy < std::numeric_limits<float>::infinity();
  }

  // Four pixels of which each window has at least one, so that the weakest of them bounds every window from below.
  std::array<Int, 4> witnesses(Int side) const {
    const auto near = [side](Int results) { return std::min(results, side / 2); };
    const auto far = [&](Int results) { return results == 4 ? 3 : near(results); };
    const Int top = near(rows) * (side + 2);
    const Int bottom = far(rows) * (side + 2);
    return {top + near(columns), top + far(columns), bottom + near(columns), bottom + far(columns)};
  }

  // Sets `is_direct` and `blanks` from the energy of each pixel, row by row.
  void judge(Int side, const float* energies);

  // Its first pixel of the result, and how many of its results are in the image.
  Int sample;
  Int y;
  Int x;
  Int rows;
  Int columns;

  bool is_direct;
  // A bit for each result whose window has only zeros. Its sum is known, so a black region needs no direct sums.
  std::uint32_t blanks;
};

}  // namespace flatrun::kernels::cpu::simd
