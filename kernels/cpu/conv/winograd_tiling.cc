#include "kernels/cpu/conv/winograd_tiling.h"

namespace flatrun::kernels::cpu::simd {

WinogradTiling::WinogradTiling(const Geometry& image, Int side, Int pixel_stride)
    : image_(image), side_(side), pixel_stride_(pixel_stride), zeros_(image.channels) {
  const auto& [batch, down, across, channels] = image;
  const Int width = side + 2;
  for (Int i = 0; i < width * width; ++i) pixel_offsets_[i] = (i / width * across.extent + i % width) * channels;
  for (const int is_low : {0, 1}) {
    for (const int is_right : {0, 1}) {
      const Int rows = is_low == 1 ? down.positions % side : side;
      const Int columns = is_right == 1 ? across.positions % side : side;
      for (Int i = 0; i < side * side; ++i) {
        const bool inside = i / side < rows && i % side < columns;
        result_offsets_[is_low][is_right][i] = inside ? (i / side * across.positions + i % side) * pixel_stride : -1;
      }
    }
  }
}

WinogradTile WinogradTiling::locate(Int index) const {
  const Int tiles_down = ceil_divide(image_.down.positions, side_);
  const Int tiles_across = ceil_divide(image_.across.positions, side_);
  const Int row = index / tiles_across;
  return at(row / tiles_down, row % tiles_down * side_, index % tiles_across * side_);
}

void WinogradTiling::list_pixels(const float* x, const WinogradTile& tile, Pixels& pixels) const {
  const auto& [batch, down, across, channels] = image_;
  const Int top = down.origin(tile.y);
  const Int left = across.origin(tile.x);
  const Int bottom = top + side_ + 2;
  const Int right = left + side_ + 2;
  const Int corner = ((tile.sample * down.extent + top) * across.extent + left) * channels;
  if (top >= 0 && bottom <= down.extent && left >= 0 && right <= across.extent) {
    for (Int i = 0; i < WinogradTile::kMostPixels; ++i) pixels[i] = x + corner + pixel_offsets_[i];
    return;
  }
  for (Int i = 0, row = top; row < bottom; ++row) {
    for (Int column = left; column < right; ++column, ++i) {
      const bool inside = row >= 0 && row < down.extent && column >= 0 && column < across.extent;
      pixels[i] = inside ? x + (corner + pixel_offsets_[i]) : zeros_.data();
    }
  }
}

}  // namespace flatrun::kernels::cpu::simd
