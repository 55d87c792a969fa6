// Common subexpressions. Every case compares its results with the unoptimised program's.
#include "ops/primitives/random.h"
#include "tests/support/programs.h"

namespace flatrun::test {

using namespace ops;

TEST_CASE("equal steps on equal operands run once") {
  const Formula formula = [](const Values& x) {
    const auto mask = [&] { return softmax(transposed(x[0]) * 3, 0); };
    return Values{mask() < 0.2, mask() + x[1], mask()};
  };
  Random random(1);
  const Outcome outcome = check_against_plain(formula, {random.f32({4, 5}), random.f32({4})});
  CHECK(outcome.count("softmax") == 1);
  CHECK(outcome.count("Multiply") == 1);
}

TEST_CASE("steps that differ in an attribute, a constant or the order of their operands stay") {
  const Formula formula = [](const Values& x) {
    return Values{softmax(x[0], 0), softmax(x[0], 1), x[0] * 2, x[0] * 3, x[0] - x[1], x[1] - x[0]};
  };
  Random random(2);
  CHECK(check_against_plain(formula, {random.f32({4, 4}), random.f32({4, 4})}).kernels.size() == 6);
}

TEST_CASE("each product takes in its own copy of a transposition") {
  const Formula formula = [](const Values& x) {
    return Values{matmul(x[0], transposed(x[2])), matmul(x[1], transposed(x[2]))};
  };
  Random random(3);
  CHECK(check_against_plain(formula, {random.f32({3, 4}), random.f32({3, 4}), random.f32({5, 4})}).kernels.size() == 2);
}

TEST_CASE("each random draw is a new one") {
  const Formula formula = [](const Values& x) {
    return Values{x[0].program().emit(NewKey{}, {})[0], x[0].program().emit(NewKey{}, {})[0]};
  };
  const Outcome outcome = run_formula(formula, {f32({}, {0})}, {});
  CHECK(outcome.results[0].values<Int>()[0] != outcome.results[1].values<Int>()[0]);
}

}  // namespace flatrun::test
