#pragma once

#include "tests/support/tensors.h"

namespace flatrun::test {

// From all of an 8-bit dtype's range.
Tensor random_bytes(Random& random, DType dtype, const Shape& shape);

}  // namespace flatrun::test
