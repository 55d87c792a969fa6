// The jobs' index arithmetic, at sizes that no test could allocate.
#include "kernels/gpu/jobs/view.h"
#include "tests/support/tensors.h"

namespace flatrun::test {

using kernels::gpu::Index;
using kernels::gpu::kMostElements;
using kernels::gpu::jobs::Divisor;
using kernels::gpu::jobs::View;

TEST_CASE("a Divisor divides exactly") {
  Random random(1);
  Ints divisors{kMostElements - 1, kMostElements, INT32_MAX};
  for (Int power = 2; power < kMostElements; power *= 2) {
    divisors.insert(divisors.end(), {power - 1, power, power + 1, random.integer(power, 2 * power - 1)});
  }
  for (Int small = 1; small < 300; ++small) divisors.push_back(small);
  for (const Int divisor : divisors) {
    const Int last_multiple = INT32_MAX / divisor * divisor;
    for (const Int dividend : Ints{0, 1, divisor - 1, divisor, last_multiple - 1, last_multiple, kMostElements,
                                   INT32_MAX, random.integer(0, kMostElements)}) {
      CAPTURE(dividend, divisor);
      const Divisor::Result result = Divisor(divisor).divide(static_cast<Index>(dividend));
      REQUIRE(Ints{result.quotient, result.remainder} == Ints{dividend / divisor, dividend % divisor});
    }
  }
}

TEST_CASE("a View finds the offset for any strides, merged or not") {
  Random random(2);
  std::vector<Shape> shapes{{kMostElements}, {46329, 46329}, {2, 3, kMostElements / 6}, Shape(8, 14)};
  for (int trial = 0; trial < 60; ++trial) shapes.push_back(random.shape(trial % 9, 4));
  for (const Shape& shape : shapes) {
    for (int trial = 0; trial < 8; ++trial) {
      // Each axis is read forwards, backwards, or at one position.
      Ints strides = row_major_strides(shape);
      Int offset = 0;
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        const Int step = trial == 0 ? 1 : random.integer(-1, 1);
        if (step < 0) offset += (shape[axis] - 1) * strides[axis];
        strides[axis] *= step;
      }
      const View view(shape, strides, offset);
      const Int last = element_count(shape) - 1;
      for (const Int position : {Int{0}, last, random.integer(0, last), random.integer(0, last)}) {
        Int expected = offset;
        for (Int axis = std::ssize(shape) - 1, rest = position; axis >= 0; rest /= shape[axis--]) {
          expected += rest % shape[axis] * strides[axis];
        }
        CAPTURE(shape, strides, position);
        REQUIRE(view(static_cast<Index>(position)) == expected);
      }
      if (trial == 0) CHECK(view.is_identity());
    }
  }
  CHECK(!View({2, 3}, {1, 2}).is_identity());
  CHECK(!View({6}, {1}, 1).is_identity());
}

}  // namespace flatrun::test
