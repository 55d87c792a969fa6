#pragma once

#include <optional>

#include "ops/primitives/layers.h"

namespace flatrun::kernels::cpu::simd {

// A window over an image with two spatial axes. One axis counts as a height of 1.
struct Geometry {
  struct Axis {
    Int origin(Int position) const { return position * stride - before; }
    Int span() const { return (size - 1) * dilation + 1; }
    // The extent with the padding that windows reach.
    Int padded() const { return (positions - 1) * stride + span(); }

    Int extent = 1;
    Int positions = 1;
    Int size = 1;
    Int stride = 1;
    Int dilation = 1;
    Int before = 0;
  };

  // Empty for more axes.
  static std::optional<Geometry> of(const ops::Window& window, const Shape& image) {
    if (window.size.size() > 2) return std::nullopt;
    const Shape positions = window.positions(ops::spatial_extents(image));
    const auto axis = [&](std::size_t i) {
      return Axis{image[i + 1], positions[i], window.size[i], window.strides[i], window.dilations[i], window.before[i]};
    };
    return Geometry{image[0], positions.size() == 2 ? axis(0) : Axis{}, axis(positions.size() - 1), image.back()};
  }

  Int batch;
  Axis down;
  Axis across;
  Int channels;
};

}  // namespace flatrun::kernels::cpu::simd
