// Random windows, images and weights.
#pragma once

#include "tests/support/programs.h"

namespace flatrun::test {

// Of size and stride up to 3, with up to 2 cells of padding on each side.
ops::Window random_window(Random& random, Int rank);

// With up to 3 cells of padding or, half of the time, as networks have it: undilated, and padded alike on both sides.
ops::Window any_window(Random& random, Int rank);

// A square window with this padding all round.
ops::Window square_window(Int size, Int padding = 0, Int stride = 1, Int dilation = 1);

// A small image that the window fits, perhaps only with its padding.
Shape random_image(Random& random, const ops::Window& window, Int channels);

// Weights for sums of `depth` terms. The sums stay near 1, so that a tolerance is relative to the largest of them.
Tensor random_weights(Random& random, const Shape& shape, Int depth);

ops::Epilogue random_epilogue(Random& random);

}  // namespace flatrun::test
