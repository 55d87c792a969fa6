// Random integer products, for tests of the CPU's kernels and of a device's.
#pragma once

#include "ops/primitives/quantization.h"
#include "tests/support/programs.h"

namespace flatrun::test {

// From all of its range.
Tensor random_bytes(Random& random, DType dtype, const Shape& shape);

DType random_byte_dtype(Random& random);

// A product with any dtypes, zero points and epilogue. Its scales are powers of two, so that every kernel must give the
// same result to the last bit.
struct RandomProduct {
  RandomProduct(Random& random, const ops::Window& window, const Shape& x, Int columns);

  ops::Values operator()(const ops::Values& values) const;

  // The inputs from here on may be constants.
  static constexpr std::size_t kFirstWeight = 3;

  ops::IntegerProduct primitive;
  bool has_residual;
  std::vector<Tensor> inputs;  // x, its zero point, the residual, then the weights and what goes with them
};

}  // namespace flatrun::test
