// Interpolation as one pass. Every case compares its results with the unoptimised program's.
#include "ops/expr/interpolation.h"
#include "tests/support/programs.h"

namespace flatrun::test {
namespace {

using namespace ops;

// Of x [2, 5, 3], indices [taps, 4] and weights.
int joined_count(const Formula& formula, const Shape& weights, Int taps = 2) {
  Random random(1);
  const std::vector inputs{random.f32({2, 5, 3}), random.tensor(DType::kInt64, {taps, 4}, 0, 4), random.f32(weights)};
  return check_against_plain(formula, inputs).count("weighted_gather");
}

Values sum_of_taps(const Values& x) { return {sum(gather(x[0], x[1], 1) * x[2], {1})}; }

}  // namespace

TEST_CASE("a weighted sum of gathered rows is one kernel") {
  for (const Int taps : {1, 2, 3, 4, 7}) CHECK(joined_count(sum_of_taps, {taps, 4, 1}, taps) == 1);
  CHECK(joined_count(sum_of_taps, {2, 1, 1}) == 1);
}

TEST_CASE("other sums of gathered rows stay as they are") {
  CHECK(joined_count(sum_of_taps, {2, 4, 3}) == 0);
  CHECK(joined_count(sum_of_taps, {2, 2, 4, 1}) == 0);
  const Shape weights{2, 4, 1};
  CHECK(joined_count([](const Values& x) { return Values{sum(gather(x[0], x[1], 1) * x[2], {2})}; }, weights) == 0);
  CHECK(joined_count([](const Values& x) { return Values{mean(gather(x[0], x[1], 1) * x[2], {1})}; }, weights) == 0);
  const Formula wrapping = [](const Values& x) {
    return Values{sum(gather(x[0], x[1] - 5, 1, Negatives::kWrap) * x[2], {1})};
  };
  CHECK(joined_count(wrapping, weights) == 0);
}

TEST_CASE("a joined gather still checks its indices") {
  const std::vector inputs{counting(DType::kFloat32, {1, 2, 1}), i64({2, 1}, {0, 2}), f32({2, 1, 1}, {1, 1})};
  check_error([&] { run_formula(sum_of_taps, inputs, {}); }, "index 2");
}

TEST_CASE("resampling and sampling are joined, on any number of threads") {
  Random random(2);
  const Formula formula = [](const Values& x) {
    const Taps taps = filter_taps(x[1], cubic_filter(-0.5));
    return Values{resample(x[0], 2, taps), sample_images(x[0], scalar(x[0].program(), DType::kInt64, 1), {taps, taps})};
  };
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    const std::vector inputs{random.tensor(dtype, {2, 9, 11, 19}), random.tensor(dtype, {301}, -3, 13)};
    CHECK(check_on_threads(3, formula, inputs).count("weighted_gather") == 2);
  }
}

}  // namespace flatrun::test
