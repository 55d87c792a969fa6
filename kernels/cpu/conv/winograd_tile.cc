#include "kernels/cpu/conv/winograd_tile.h"

namespace flatrun::kernels::cpu::simd {

void WinogradTile::judge(Int side, const float* energies) {
  const Int width = side + 2;
  std::array<float, kMostPixels> triples;  // of neighbours in a row, for the first `columns` of each
  float total = 0;
  for (Int row = 0; row < width; ++row) {
    const float* line = energies + row * width;
    float of_line = 0;
    for (Int column = 0; column < width; ++column) of_line += line[column];
    total += of_line;
    for (Int column = 0; column < columns; ++column) {
      triples[row * width + column] = line[column] + line[column + 1] + line[column + 2];
    }
  }
  float weakest = total;
  for (Int row = 0; row < rows; ++row) {
    for (Int column = 0; column < columns; ++column) {
      const Int at = row * width + column;
      const float window = triples[at] + triples[at + width] + triples[at + 2 * width];
      blanks |= static_cast<std::uint32_t>(window == 0) << (row * side + column);
      weakest = std::min(weakest, window == 0 ? total : window);
    }
  }
  is_direct = !is_accurate(total, weakest);
}

}  // namespace flatrun::kernels::cpu::simd
