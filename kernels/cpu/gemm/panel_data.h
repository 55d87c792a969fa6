// The elements of a product's panels, however they are stored. Offsets count elements, or pairs.
#pragma once

#include "kernels/cpu/gemm/half_microkernel.h"
#include "kernels/cpu/gemm/panels.h"

namespace flatrun::kernels::cpu::simd {

class PanelData {
 public:
  // The most rows of a panel that are widened at once.
  static constexpr Int kLongestPass = 512;
  static constexpr Int kWidestPanel = 64;

  PanelData(const void* floats) : data_(floats) {}
  // `factors` has one for each column, or is null.
  PanelData(const void* halves, const HalfTiles& tiles, const float* factors)
      : data_(halves), half_tiles_(tiles), factors_(factors) {}
  PanelData(const void* pairs, PairMultiply multiply_pairs) : data_(pairs), multiply_pairs_(multiply_pairs) {}

  bool has_halves() const { return half_tiles_.widen != nullptr; }

  // With the panel's rows from `offset` on as the strip's b.
  void multiply(const Tiles& tiles, Strip& strip, const Panel& panel, Int offset) const {
    if (has_halves()) return multiply_halves(tiles, strip, panel, offset);
    strip.b = floats(offset);
    return multiply_pairs_ == nullptr ? tiles.multiply(strip) : multiply_pairs_(strip);
  }

  // Such rows in float32: where they are or, if they must be widened, in the buffer.
  const float* read(const Panel& panel, Int offset, Int rows, float* buffer) const;

  Stretch stretch(Int offset, Int count) const {
    return has_halves() ? Stretch{floats(offset / 2), count / 2} : Stretch{floats(offset), count};
  }

 private:
  const float* floats(Int offset) const { return static_cast<const float*>(data_) + offset; }
  HalfPanel halves(const Panel& panel, Int offset) const;
  void multiply_halves(const Tiles& tiles, Strip strip, const Panel& panel, Int offset) const;

  const void* data_;
  HalfTiles half_tiles_{};
  const float* factors_ = nullptr;
  PairMultiply multiply_pairs_ = nullptr;
};

}  // namespace flatrun::kernels::cpu::simd
