// The movement primitives as strided copies, for any back end.
#pragma once

#include <vector>

#include "kernels/kernel.h"
#include "ops/primitives/movement.h"

namespace flatrun::kernels {

// Takes an array of some shape from a place in an input to a place in the output.
struct PlacedCopy {
  struct Place {
    Ints strides;
    Int offset = 0;
  };

  Shape shape;
  Place to;
  Place from;
  int input = 0;
};

// To be done in order.
std::vector<PlacedCopy> placed_copies(const ops::Reshape& reshape, const Request& request);
std::vector<PlacedCopy> placed_copies(const ops::Transpose& transpose, const Request& request);
std::vector<PlacedCopy> placed_copies(const ops::Broadcast& broadcast, const Request& request);
std::vector<PlacedCopy> placed_copies(const ops::Slice& slice, const Request& request);
std::vector<PlacedCopy> placed_copies(const ops::Concat& concat, const Request& request);
std::vector<PlacedCopy> placed_copies(const ops::Pad& pad, const Request& request);

// Puts an array in the middle of its padded form.
PlacedCopy middle_of(const ops::Pad& pad, const Shape& shape, const Shape& padded);

}  // namespace flatrun::kernels
