// Comparing a device with the CPU's plain kernels. Tolerances allow for a real GPU: sums in another order, and math
// functions that are a few units in the last place off.
#pragma once

#include <array>

#include "tests/support/programs.h"

namespace flatrun::test {

inline constexpr std::array kFloats{DType::kFloat32, DType::kFloat64};

struct Comparison {
  double tolerance = 0;
  std::size_t first_constant = SIZE_MAX;
  bool optimize = false;  // true lets a kernel overwrite its input
  Precision precision = Precision::kFloat32;
};

// Checks that the device gives the CPU's results and leaves it no work, and returns the device's run.
Outcome check_on_device(const Formula& formula, const std::vector<Tensor>& inputs, const Comparison& how = {},
                        Place place = Place::current());

// The formula that is one primitive of all the inputs.
Formula just(const ops::Primitive& primitive);

bool accepts(const ops::Primitive& primitive, const ops::Types& inputs);

// Every dtype that primitives compute in, which leaves out the 16-bit floats.
std::vector<DType> arithmetic_dtypes();

// Floats from -1 to 1, or integers from -100 to 100, which wrap if they are unsigned.
Tensor random_tensor(Random& random, DType dtype, const Shape& shape);

// A tolerance for float32, tightened for float64.
double tolerance_for(DType dtype, double of_float32);

// Each checks one primitive of random sizes and attributes. The weights are constant or fed, by chance.
Outcome check_random_matmul(Random& random, DType dtype);
Outcome check_random_conv(Random& random, DType dtype, Int groups, Int depth, Int filters_of_group);
Outcome check_random_pool(Random& random, DType dtype, ops::PoolOp op);

// The same for a given product, with a random epilogue.
template <class Product>
Outcome check_product(Random& random, Product product, DType dtype, const Shape& x, const Shape& weights);

}  // namespace flatrun::test
