// Models for testing what a service does around them.
#pragma once

#include <cstddef>

#include "flatrun/flatrun.h"

namespace flatrun::test {

inline constexpr std::int64_t kNetworkWidth = 256;

// From "x", of any shape that ends in kNetworkWidth, to "y". Its weights "w" are large enough to be mapped and packed.
Model network(const ModelOptions& options = {});

// Counts up to the int32 "n", giving the float64 "count". It never ends if n is negative.
Model counting_loop(const ModelOptions& options = {});

// "copy", which gives its one input.
CustomOp copying_op();

// Of this process.
std::ptrdiff_t thread_count();

}  // namespace flatrun::test
