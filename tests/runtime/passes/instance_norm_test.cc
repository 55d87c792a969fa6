// Every case also compares its results with the unoptimised program's.
#include "tests/support/layers.h"
#include "tests/support/programs.h"

namespace flatrun::test {
namespace {

using namespace ops;

// Runs layer(image, scale, shift) in channels-first, on the result of a convolution, and goes back to channels-last.
Outcome on_image(const Shape& parameters, const std::function<Value(Value, Value, Value)>& layer) {
  Random random(1);
  return check_against_plain(
      [&](const Values& x) {
        const Value image = conv(x[0], x[3], {}, square_window(1, 0), 1);
        return Values{to_channels_last(layer(to_channels_first(image), x[1], x[2]))};
      },
      {random.f32({2, 5, 6, 8}), random.f32(parameters), random.f32(parameters), random.f32({8, 8, 1, 1})}, 3);
}

Value spelled_out(Value x, const Ints& axes) {
  const Value centred = x - mean(x, axes);
  return centred / sqrt(mean(centred * centred, axes) + 1e-5);
}

}  // namespace

TEST_CASE("instance norm is one channels-last kernel, with its scale and shift") {
  const auto written = [](Value x, Value scale, Value shift) { return scale * spelled_out(x, {2, 3}) + shift; };
  const auto whole = [](Value x, Value scale, Value shift) { return standardize(x, 2, 1e-5) * scale + shift; };
  for (const Outcome& outcome : {on_image({2, 8, 1, 1}, written), on_image({2, 8, 1, 1}, whole)}) {
    CAPTURE(outcome.kernels);
    CHECK(outcome.ran_simd("instance_norm"));
    CHECK(outcome.kernels.size() == 2);
  }
  CHECK(on_image({8, 1, 1}, whole).kernels.back().ends_with("instance_norm"));
}

TEST_CASE("a layer norm after another transposition stays one") {
  const auto formula = [](const Values& x) { return Values{standardize(transposed(x[0]), 2, 1e-5)}; };
  CHECK(check_against_plain(formula, {Random(2).f32({2, 9, 8})}).ran_simd("layer_norm"));
}

TEST_CASE("instance norm takes nothing else in") {
  const auto count = [](const std::function<Value(Value)>& layer) {
    return on_image({}, [&](Value x, Value, Value) { return layer(x); }).count("instance_norm");
  };
  CHECK(count([](Value x) { return spelled_out(x, {2}); }) == 0);
  CHECK(count([](Value x) { return spelled_out(x, {0, 2, 3}); }) == 0);
  CHECK(count([](Value x) { return standardize(x, 1, 1e-5); }) == 0);
  CHECK(count([](Value x) { return standardize(x, 3, 1e-5); }) == 0);
  CHECK(count([](Value x) { return (spelled_out(x, {2, 3}) + 1) * 3; }) == 1);
  CHECK(count([](Value x) { return spelled_out(x, {2, 3}) * x; }) == 1);
}

}  // namespace flatrun::test
