#include "kernels/cpu/gemm/panel_data.h"

#include <array>

namespace flatrun::kernels::cpu::simd {
namespace {

// AMD's cores widen beside their multipliers. Elsewhere it takes the multipliers' turns, so it is best done only once.
bool widens_for_free([[maybe_unused]] const Tiles& tiles) {
#ifdef __x86_64__
  return tiles.lanes >= 8 && __builtin_cpu_is("amd");
#else
  return false;
#endif
}

}  // namespace

HalfPanel PanelData::halves(const Panel& panel, Int offset) const {
  return {static_cast<const Half*>(data_) + offset, factors_ == nullptr ? nullptr : factors_ + panel.first};
}

const float* PanelData::read(const Panel& panel, Int offset, Int rows, float* buffer) const {
  if (!has_halves()) return floats(offset);
  half_tiles_.widen(halves(panel, offset), rows, panel.width, buffer);
  return buffer;
}

void PanelData::multiply_halves(const Tiles& tiles, Strip strip, const Panel& panel, Int offset) const {
  Int depth = 0;
  for (const Segment& segment : strip.segments) depth += segment.length;
  // One tile waits for memory, and the processor alone does not read far enough ahead.
  constexpr Int kAhead = 1024;
  if (strip.rows <= kTileRows) strip.upcoming = stretch(offset + kAhead, depth * panel.width);
  constexpr Int kFewRows = 3 * kTileRows;
  if (strip.rows <= kFewRows || depth > kLongestPass || widens_for_free(tiles)) {
    return half_tiles_.multiply(strip, halves(panel, offset));
  }
  alignas(64) std::array<float, kLongestPass * kWidestPanel> wide;
  strip.b = read(panel, offset, depth, wide.data());
  tiles.multiply(strip);
}

}  // namespace flatrun::kernels::cpu::simd
