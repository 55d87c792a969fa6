#include "ops/primitives/fake_quantization.h"

#include <limits>

#include "tests/primitives/case.h"

namespace flatrun::test {
namespace {

using ops::FakeQuantize;

CASES("ties and values off the grid") {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  cases.add(FakeQuantize{0.5, -7, 65528, -7},
            {f32({9}, {-kInfinity, -4, -0.75, -0.1, 0.25, 0.75, 1e30, kInfinity, kNan})},
            {.expected = {f32({9}, {-3.5, -3.5, -1, 0, 0, 1, 32764, 32764, -3.5})}, .tuned = "simd:fake_quantize"});
}

CASES("any length") {
  for (const Int count : {1, 23, 70001}) {
    cases.add(FakeQuantize{2.3e-5F, -30000, 35535, 2768}, {floats({count})}, {.tuned = "simd:fake_quantize"});
  }
}

CASES("bad steps") {
  cases.add(FakeQuantize{1, 3, 2, 2}, {floats({1})}, {.error = "must be in order"});
  cases.add(FakeQuantize{1, 0, 1 << 23, 0}, {floats({1})}, {.error = "within 65536 of 0"});
}

}  // namespace
}  // namespace flatrun::test
