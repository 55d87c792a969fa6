#include "tests/support/gradients.h"

namespace flatrun::test {

using enum DType;

TEST_CASE("mergeadd and mergeavg work in the first dtype, but round only once") {
  check_equal(op("add_n", {i32({2}, {1, 2}), f32({2}, {3.5, 4}), i32({2}, {5, 6})}), i32({2}, {9, 12}));
  const Tensor large = tensor(kFloat16, {}, {60000});
  check_equal(op("mergeavg", {large, large}), large);
  check_refused("mergeavg", {i32({}, {1})}, {}, "floating-point");
  check_refused("mergeadd", {f32({}, {1}), f32({1}, {1})}, {}, "one shape");
}

TEST_CASE("mergemax skips NaN, and the first of equal inputs wins") {
  const Tensors inputs{f32({4}, {kNan, 2, -kInf, kNan}), f32({4}, {1, kNan, -kInf, kNan}),
                       f32({4}, {1, 3, -kInf, kNan})};
  check_equal(op("mergemax", inputs), f32({4}, {1, 3, -kInf, kNan}));
  check_equal(op("mergemaxindex", inputs), i32({4}, {1, 2, 0, 0}));
  check_equal(op("mergemaxindex", {i32({}, {1}), i32({}, {2})}, {.ints = {10}}), i64({}, {1}));
}

TEST_CASE("the merging ops have true gradients") {
  Random random(1);
  const Tensors inputs{random.f64({2, 3}), random.f64({2, 3}), random.f64({2, 3})};
  for (const char* name : {"mergeadd", "mergeavg", "mergemax"}) check_gradients(name, inputs);
  check_refused("mergeadd_bp", {inputs[0]}, {}, "then the gradient");
}

}  // namespace flatrun::test
