#include <catch2/generators/catch_generators.hpp>

#include "ops/expr/windows.h"
#include "tests/support/cpu.h"
#include "tests/support/layers.h"

namespace flatrun::test {
namespace {

using namespace ops;

Outcome check_pool(const Pool& pool, const Tensor& image) {
  return check_against_plain([&](const Values& x) { return Values{emit(pool, x)}; }, {image});
}

}  // namespace

TEST_CASE("pooling agrees for any undilated window, also where it misses the image") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  Random random(1);
  for (int trial = 0; trial < 80; ++trial) {
    Pool pool{static_cast<PoolOp>(trial % 4), random_window(random, random.integer(1, 2))};
    std::ranges::fill(pool.window.dilations, 1);
    if (random.coin()) {
      for (const Int after : pool.window.after) pool.overhang.push_back(random.integer(0, after));
    }
    const Shape image = random_image(random, pool.window, random.integer(1, 40));
    CAPTURE(trial, image, pool.window.size, pool.window.strides, pool.window.before, pool.window.after, pool.overhang);
    CHECK(check_pool(pool, random.f32(image)).count("simd") == 1);
  }
}

TEST_CASE("max pooling skips NaN, wherever in the window it is") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  const Tensor image = f32({1, 2, 2, 4}, {kNan, 1, 1, -kInf, 2, kNan, 0, -kInf, 3, 4, kInf, -kInf, 0, 0, kNan, kNan});
  check_equal(check_pool({PoolOp::kMax, square_window(2)}, image).results[0], f32({1, 1, 1, 4}, {3, 4, kInf, -kInf}));
}

TEST_CASE("the maximum of only NaN is NaN, and of nothing larger than -inf is -inf") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  constexpr double kLowest = std::numeric_limits<float>::lowest();
  // Each channel is one window of two pixels.
  const std::vector<double> pixels{kNan, kNan, -kInf, -kInf, -kInf, kNan, kNan, -kInf, kNan, -kInf, kLowest, -2};
  const std::vector<double> maxima{kNan, -kInf, -kInf, -kInf, kLowest, -2};
  const Window line{{2}, {1}, {1}, {0}, {0}};
  const Window volume{{1, 1, 2}, {1, 1, 1}, {1, 1, 1}, {0, 0, 0}, {0, 0, 0}};
  const Outcome by_simd = check_pool({PoolOp::kMax, line}, f32({1, 2, 6}, pixels));
  const Outcome by_onednn = check_pool({PoolOp::kMax, volume}, f32({1, 1, 1, 2, 6}, pixels));
  CHECK(by_simd.count("simd") + by_onednn.count("onednn") == 2);
  check_equal(by_simd.results[0], f32({1, 1, 6}, maxima));
  check_equal(by_onednn.results[0], f32({1, 1, 1, 1, 6}, maxima));
  check_equal(check_pool({PoolOp::kMax, line}, f64({1, 2, 6}, pixels)).results[0], f64({1, 1, 6}, maxima));

  const Formula with_padding = [](const Values& x) {
    return Values{pixels_of_maxima(x[0], {{3}, {1}, {1}, {1}, {0}}, {1})};
  };
  check_equal(check_against_plain(with_padding, {f32({1, 2, 6}, pixels)}).results[0],
              i64({1, 1, 6}, {0, 1, 0, 0, 1, 1}));

  const Formula global = [](const Values& x) { return Values{largest(x[0], {1})}; };
  check_equal(check_against_plain(global, {f32({1, 2, 2}, {kNan, -kInf, kNan, -kInf})}).results[0],
              f32({1, 1, 2}, {kNan, -kInf}));
}

}  // namespace flatrun::test
