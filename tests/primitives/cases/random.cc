// Equal keys draw equal numbers. The tests of the random ops check the distributions.
#include "ops/primitives/random.h"

#include "ops/primitives/distributions.h"
#include "tests/primitives/case.h"

namespace flatrun::test {
namespace {

using namespace ops;

Input key() { return any_values(DType::kInt64, {}); }

CASES("keys and seeds") {
  cases.add(NewKey{.is_seeded = true, .seed = 7}, {});
  cases.add(RepeatedKey{3}, {}, {.error = "has not run"});
  cases.add(Seed{}, {i64({}, {42})}, {.expected = {i64({}, {42})}});
}

CASES("the same draws on any number of threads") {
  for (const DType dtype : kFloats) cases.add(Uniform{{dtype, {100, 101}}}, {key()});
  cases.add(Permutation{1000}, {key()});
  cases.add(Binomial{20}, {uniform(DType::kFloat64, {500}, 0, 1), key()});
  cases.add(Gamma{}, {uniform(DType::kFloat64, {500}, 0.1, 9), key()});
  cases.add(Poisson{}, {uniform(DType::kFloat64, {500}, 0, 30), key()});
}

CASES("parameters at and beyond their limits") {
  cases.add(Binomial{20}, {f64({2}, {0, 1}), key()}, {.expected = {i64({2}, {0, 20})}});
  cases.add(Poisson{}, {f64({}, {0}), key()}, {.expected = {i64({}, {0})}});
  cases.add(Binomial{20}, {f64({}, {1.5}), key()}, {.error = "probability"});
  cases.add(Gamma{}, {f64({}, {0}), key()}, {.error = "shape parameter"});
  cases.add(Poisson{}, {f64({}, {-1}), key()}, {.error = "rate"});
}

}  // namespace
}  // namespace flatrun::test
