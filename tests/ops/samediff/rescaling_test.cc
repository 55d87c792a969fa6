#include "tests/support/gradients.h"

namespace flatrun::test {

TEST_CASE("standardize uses the population's deviation, and gives 0 for a constant group") {
  check_close(op("standardize", {f32({2, 2}, {1, 5, 7, 3}), i32({1}, {-1})}), f32({2, 2}, {-1, 1, 1, -1}));
  check_equal(op("standardize", {f64({3}, {0.1, 0.1, 0.1})}, {.ints = {0}}), f64({3}, {0, 0, 0}));
  check_refused("standardize", {f32({1}, {1})}, {}, "the axes are missing");
}

TEST_CASE("standardize_bp is a gradient") {
  const Tensor x = Random(1).f64({3, 2, 4});
  check_gradients("standardize", {x}, {.ints = {0, 2}});
  check_gradients("standardize", {x, i32({1}, {-1})});
}

TEST_CASE("clipbyavgnorm_bp is a gradient, whether a group is clipped or not") {
  const Tensor x = f64({2, 2}, {3, -4, 0.1, 0.2});
  check_gradients("clipbyavgnorm", {x}, {.ints = {1}, .floats = {1}});
  check_gradients("clipbyavgnorm", {x}, {.floats = {0.5}});
}

}  // namespace flatrun::test
