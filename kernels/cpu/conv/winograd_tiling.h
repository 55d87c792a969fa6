// Where the tiles of a Winograd convolution lie, in the image and in the result.
#pragma once

#include <array>
#include <vector>

#include "kernels/cpu/conv/geometry.h"
#include "kernels/cpu/conv/winograd_tile.h"

namespace flatrun::kernels::cpu::simd {

class WinogradTiling {
 public:
  using Pixels = std::array<const float*, WinogradTile::kMostPixels>;

  // `pixel_stride` is the result's.
  WinogradTiling(const Geometry& image, Int side, Int pixel_stride);

  // Tiles count row by row, through the batch.
  WinogradTile locate(Int index) const;
  WinogradTile after(const WinogradTile& tile) const {
    if (tile.x + side_ < image_.across.positions) return at(tile.sample, tile.y, tile.x + side_);
    return tile.y + side_ < image_.down.positions ? at(tile.sample, tile.y + side_, 0) : at(tile.sample + 1, 0, 0);
  }

  // Row by row. One that is outside the image is zeros.
  void list_pixels(const float* x, const WinogradTile& tile, Pixels& pixels) const;

  // Of the first result in a row of the tile.
  Int result_offset(const WinogradTile& tile, Int row) const {
    return ((tile.sample * image_.down.positions + tile.y + row) * image_.across.positions + tile.x) * pixel_stride_;
  }

  // Of each of its results from the first, or -1 outside the image.
  const Int* result_offsets(const WinogradTile& tile) const {
    return result_offsets_[tile.rows < side_ ? 1 : 0][tile.columns < side_ ? 1 : 0].data();
  }

 private:
  WinogradTile at(Int sample, Int y, Int x) const {
    return {sample, y, x, std::min(side_, image_.down.positions - y), std::min(side_, image_.across.positions - x)};
  }

  Geometry image_;
  Int side_;
  Int pixel_stride_;
  std::vector<float> zeros_;
  std::array<Int, WinogradTile::kMostPixels> pixel_offsets_{};
  std::array<std::array<std::array<Int, 16>, 2>, 2> result_offsets_{};  // by whether it overhangs down, and across
};

}  // namespace flatrun::kernels::cpu::simd
