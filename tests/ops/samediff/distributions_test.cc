#include <algorithm>
#include <cmath>
#include <set>

#include "tests/support/tensors.h"

namespace flatrun::test {

namespace {

using enum DType;

constexpr int kDraws = 40000;

Tensor many() { return i32({1}, {kDraws}); }

Tensor draw(const std::string& name, const std::vector<Tensor>& inputs, const OpArguments& arguments = {}) {
  op("set_seed", {}, {.ints = {1}});
  return op(name, inputs, arguments);
}

std::vector<double> column(const Tensor& matrix, std::int64_t index) {
  return numbers(op("gather", {matrix}, {.ints = {1, index}}));
}

// Both within four standard errors, for a kurtosis of up to 16.
void check_moments(const std::vector<double>& sample, double mean, double variance, Place place = Place::current()) {
  CAPTURE(place.line());
  double offset = 0;
  double spread = 0;
  for (const double x : sample) {
    offset += (x - mean) / std::sqrt(variance) / kDraws;
    spread += (x - mean) * (x - mean) / variance / kDraws;
  }
  CHECK(std::abs(offset) < 4 / std::sqrt(kDraws));
  CHECK(std::abs(spread - 1) < 16 / std::sqrt(kDraws));
}

}  // namespace

TEST_CASE("randomuniform takes its bounds from inputs or arguments") {
  const std::vector<double> floats = numbers(draw("randomuniform", {many()}, {.floats = {2, 8}}));
  CHECK((std::ranges::min(floats) >= 2 && std::ranges::max(floats) < 8));
  check_moments(floats, 5, 3);
  const Tensor small = draw("randomuniform", {many(), i32({}, {-100}), i32({}, {100})}, {.ints = {7}});
  CHECK(small.dtype() == kInt8);
  CHECK(std::ranges::min(numbers(small)) == -100);
  CHECK(std::ranges::max(numbers(small)) == 99);
  check_moments(numbers(small), -0.5, (200 * 200 - 1) / 12.0);
  check_moments(numbers(draw("randomuniform", {many()}, {.ints = {14}})), 0x1p63, 0x1p128 / 12);
  check_refused("randomuniform", {many()}, {.ints = {1}}, "cannot draw numbers as bool");
}

TEST_CASE("the normal, Bernoulli and exponential ops have their distribution's moments") {
  check_moments(numbers(draw("random_normal", {many()}, {.floats = {3, 2}})), 3, 4);
  check_moments(numbers(draw("random_bernoulli", {many()}, {.floats = {0.3}})), 0.3, 0.21);
  check_moments(numbers(draw("random_exponential", {many()}, {.floats = {4}})), 0.25, 0.0625);
  check_refused("random_bernoulli", {many()}, {.floats = {2}}, "must lie in [0, 1]");
  check_refused("random_exponential", {many()}, {.floats = {0}}, "must be positive");
}

TEST_CASE("random_gamma draws for each pair of shape parameter and rate") {
  const Tensor y = draw("random_gamma", {many(), f64({2}, {0.7, 6}), f64({}, {2})});
  CHECK(y.type() == TensorType{kFloat64, {kDraws, 2}});
  check_moments(column(y, 0), 0.35, 0.175);
  check_moments(column(y, 1), 3, 1.5);
  check_refused("random_gamma", {many(), f32({}, {kNan})}, {}, "positive and finite");
}

TEST_CASE("random_poisson draws for each rate, however large") {
  const Tensor y = draw("random_poisson", {many(), f32({3}, {0, 2.5, 5000})});
  CHECK(y.type() == TensorType{kFloat32, {kDraws, 3}});
  CHECK(std::ranges::max(column(y, 0)) == 0);
  check_moments(column(y, 1), 2.5, 2.5);
  check_moments(column(y, 2), 5000, 5000);
  check_refused("random_poisson", {many(), f32({}, {kInf})}, {}, "a rate must lie in");
}

TEST_CASE("random_multinomial draws in proportion to exp(logit), along either axis") {
  const Tensor logits = f32({3, 3}, {-50, kNan, -kInf, -kInf, kNan, 0, -50 + std::log(3), kNan, -kInf});
  const Tensor y = draw("random_multinomial", {logits, many()});
  CHECK(y.type() == TensorType{kInt64, {kDraws, 3}});
  CHECK(std::ranges::count(column(y, 0), 1) == 0);
  check_moments(column(y, 0), 1.5, 0.75);
  CHECK(std::ranges::count(column(y, 2), 1) == kDraws);
  check_equal(op("random_multinomial", {f32({1, 2}, {-kInf, 0}), i32({}, {2})}, {.ints = {0, 9}}), i32({1, 2}, {1, 1}));
  check_refused("random_multinomial", {f32({0, 2}, {}), many()}, {}, "at least one class");
}

TEST_CASE("random_crop takes a block from anywhere") {
  const Tensor x = counting(kFloat32, {3, 4});
  op("set_seed", {}, {.ints = {1}});
  std::set<double> corners;
  for (int run = 0; run < 100; ++run) {
    const Tensor block = op("random_crop", {x, i32({2}, {2, 2})});
    const double corner = numbers(block).at(0);
    check_equal(block, f32({2, 2}, {corner, corner + 1, corner + 4, corner + 5}));
    corners.insert(corner);
  }
  CHECK(corners == std::set<double>{0, 1, 2, 4, 5, 6});
  check_refused("random_crop", {x, i32({2}, {4, 1})}, {}, "cannot crop");
}

}  // namespace flatrun::test
