// Pairs of 16-bit quantising and dequantising. Every case compares its results with the unoptimised program's.
#include <limits>

#include "ops/expr/quantization.h"
#include "tests/support/programs.h"

namespace flatrun::test {
namespace {

using namespace ops;

struct Grid {
  double scale = 2e-5;
  double zero = 900;
  DType dtype = DType::kInt16;
};

Value round_trip(Value x, Grid there = {}, std::optional<Grid> back = std::nullopt) {
  const auto zero = [&](Grid grid) { return scalar(x.program(), grid.dtype, grid.zero); };
  const Value integers = quantize(x, scalar_like(x, there.scale), zero(there));
  return dequantize({integers, scalar_like(x, back.value_or(there).scale), zero(back.value_or(there))});
}

Outcome exactly(const std::function<Value(Value)>& formula) {
  Tensor x = Random(1).f32({5, 41});
  x.values<float>()[0] = std::numeric_limits<float>::quiet_NaN();
  x.values<float>()[1] = -std::numeric_limits<float>::infinity();
  return check_against_plain([&](const Values& in) { return Values{formula(in[0])}; }, {x}, SIZE_MAX, 0);
}

}  // namespace

TEST_CASE("a round trip through 16 bits is one kernel") {
  for (const Grid grid : {Grid{}, Grid{1e-5, 0, DType::kUInt16}, Grid{-2e-5, 65535, DType::kUInt16}, Grid{1, -32768}}) {
    const Outcome outcome = exactly([=](Value x) { return round_trip(x, grid); });
    CHECK(outcome.kernels.size() == 1);
    CHECK(outcome.ran_simd("fake_quantize"));
  }
}

TEST_CASE("a trip that comes back by another grid stays as it is") {
  CHECK(exactly([](Value x) { return round_trip(x, {}, Grid{.scale = 3e-5}); }).count("fake_quantize") == 0);
  CHECK(exactly([](Value x) { return round_trip(x, {}, Grid{.zero = 7}); }).count("fake_quantize") == 0);
}

TEST_CASE("values that are on a grid are not rounded to it again") {
  const auto trips = [](Grid second) {
    return exactly([=](Value x) { return round_trip(transposed(round_trip(x)), second); }).count("fake_quantize");
  };
  CHECK(trips({}) == 1);
  CHECK(trips({.scale = 3e-5}) == 2);
  CHECK(trips({.zero = 0}) == 2);
}

TEST_CASE("an image stays channels-last through a round trip") {
  const Formula formula = [](const Values& x) { return Values{to_channels_last(round_trip(to_channels_first(x[0])))}; };
  CHECK(check_against_plain(formula, {Random(2).f32({1, 4, 5, 3})}).kernels.size() == 1);
}

}  // namespace flatrun::test
