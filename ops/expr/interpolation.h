// Interpolation, for resizing and grid sampling. Along each axis, cell (pixel) i lies at position i. A tap is one of
// the cells that an output point reads, with its weight.
#pragma once

#include <functional>
#include <vector>

#include "ops/program/program.h"

namespace flatrun::ops {

// What each of some points takes from the cells along one axis. Both are [taps, points...].
struct Taps {
  Value cells;    // int64, and free to lie outside the image
  Value weights;  // absent if there is one tap, which is copied
};

// A cell's weight by its distance from the point. It is 0 from the radius on.
struct Filter {
  double radius = 1;
  std::function<Value(Value distance)> weight;
};

Filter linear_filter();
// Keys's cubic, with slope `a` at distance 1.
Filter cubic_filter(double a);

// The positions must be whole numbers.
Taps single_taps(Value positions);

// A stretch above 1 widens the filter against aliasing. The weights then need to be normalised.
Taps filter_taps(Value positions, const Filter& filter, double stretch = 1);

// With weights that add up to 1.
Taps normalized(const Taps& taps);

// The same, after the cells outside an axis of this extent have lost theirs.
Taps normalized_inside(const Taps& taps, Int extent);

// Replaces an axis by a vector of points. The cells at its ends continue outwards.
Value resample(Value x, Int axis, const Taps& taps);

// [points..., channels] from channels-last images, which are 0 outside. Each point has the int64 number of its image in
// `which`, and taps along each spatial axis. The points of all of them broadcast, and those of the taps have one rank.
Value sample_images(Value images, Value which, const std::vector<Taps>& taps);

}  // namespace flatrun::ops
