// Winograd's F(4 x 4, 3 x 3) without a fraction or a rounding. Pixels and filters are evaluated at 0, 1, -1, 2, -2 and
// infinity, which gives 36 points that fit in 16 bits. Their products are summed modulo 2^32. The inverse transform
// leaves each result times 9 and a power of two up to 64: 9 has an inverse modulo 2^32, and the rest is a shift.
#pragma once

#include <cstdint>

#include "graph/tensor/shape.h"
#include "kernels/quantized_formulas.h"

namespace flatrun::kernels::cpu::integer_winograd {

inline constexpr Int kSide = 4;
inline constexpr Int kSpan = kSide + 2;
inline constexpr Int kPoints = kSpan * kSpan;
inline constexpr Int kTaps = 9;

// A result must be smaller than this to survive the shift.
inline constexpr Int kResultLimit = Int{1} << 25;

// The terms of the sums go in pairs of channels, each a 32-bit word. `stride` is always from point to point.
struct Transforms {
  static Transforms best();

  // For each point, results [tiles, width] = image [tiles, pairs] * filters [pairs, width].
  struct Products {
    const std::int16_t* image;
    Int image_stride;
    Int tile_stride;  // of the image
    const std::int16_t* filters;
    Int filter_stride;
    std::int32_t* results;
    Int result_stride;
    Int tiles;
    Int pairs;
    bool accumulates;
    const Byte* upcoming;  // as many taps as these filters had, which are prefetched and need not exist
  };

  Int width;  // of a panel of filters. It is also the number of channels in a vector
  bool has_vnni;

  // From the 36 pixels of a tile to [points, channels]. There are at least `width` channels.
  void (*image)(const Byte* const* pixels, Int channels, Byte zero, Byte flip, std::int16_t* points, Int stride);
  // From unsigned [pairs, taps, width, 2] and their zero points [width, 2] to [points, pairs, width, 2].
  void (*filters)(const Byte* taps, const std::int16_t* zeros, Int pairs, std::int16_t* points, Int stride);
  void (*multiply)(const Products&);
  // From [points, width] to the exact sums of 4 x 4 pixels, whose rows and columns lie these distances apart.
  void (*result)(const std::int32_t* points, Int stride, std::int32_t* sums, Int row_stride, Int column_stride);
};

}  // namespace flatrun::kernels::cpu::integer_winograd
