// The three transforms of Winograd's F(m x m, 3 x 3), for m of 2 and 4. A tile has (m + 2)^2 points.
#pragma once

#include <cstdint>

#include "kernels/cpu/gemm/microkernel.h"

namespace flatrun::kernels::cpu::simd {

struct WinogradTransforms {
  static WinogradTransforms best(Int tile_side);

  // The pixels of a tile, row by row. winograd_tile.h says what their energy is.
  struct Pixels {
    const float* const* list;
    Int channels;
    const float* importance;
  };

  struct Energies {
    float of_tile;
    float of_weakest_witness;
  };

  // From the 9 taps of `count` filters side by side, which is a whole number of vectors. Points go `stride` apart.
  void (*filters)(const float* taps, Int tap_stride, Int count, float* points, Int stride);

  // From a tile, which is measured while it is in registers. `witnesses` are four places in the list.
  Energies (*image)(const Pixels& pixels, const Int* witnesses, float* points, Int stride);

  // To the m x m pixels at these offsets in `y` and in the addend. A negative offset is outside the image. The sum is 0
  // for each pixel whose bit is set in `blanks`.
  void (*result)(const float* points, Int stride, Int columns, const Finish& finish, const Int* offsets,
                 std::uint32_t blanks, float* y);

  // For each channel of the taps [9, channels, width], the sum of its squares.
  void (*filter_squares)(const float* taps, Int channels, Int width, float* sums);

  // Of each pixel. It is 0 only for a pixel of zeros.
  void (*pixel_energies)(const Pixels& pixels, float* energies);
};

}  // namespace flatrun::kernels::cpu::simd
