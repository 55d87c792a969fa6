#include <catch2/generators/catch_generators.hpp>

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
  check_equal(check_pool({PoolOp::kMax, square_window(2)}, image).results[0],
              f32({1, 1, 1, 4}, {3, 4, kInf, std::numeric_limits<float>::lowest()}));
}

}  // namespace flatrun::test
