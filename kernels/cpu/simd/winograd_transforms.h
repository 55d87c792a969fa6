// The three transforms of Winograd's F(m x m, 3 x 3), for m of 2 and 4. A tile has (m + 2)^2 points.
#pragma once

#include "kernels/cpu/simd/tiles.h"

namespace flatrun::kernels::cpu::simd {

struct WinogradTransforms {
  static WinogradTransforms best(Int tile_side);

  // From the 9 taps of `count` filters side by side, which is a whole number of vectors. Points go `stride` apart.
  void (*filters)(const float* taps, Int tap_stride, Int count, float* points, Int stride);

  // From the pixels of a tile, which are listed row by row.
  void (*image)(const float* const* pixels, Int channels, float* points, Int stride);

  // To the m x m pixels at these offsets in `y` and in the addend. A negative offset is outside the image.
  void (*result)(const float* points, Int stride, Int columns, const Finish& finish, const Int* offsets, float* y);
};

}  // namespace flatrun::kernels::cpu::simd
