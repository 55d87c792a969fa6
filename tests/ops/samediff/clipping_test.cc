#include "tests/support/gradients.h"

namespace flatrun::test {

TEST_CASE("clipbyavgnorm_bp is a gradient, whether a group is clipped or not") {
  const Tensor x = f64({2, 2}, {3, -4, 0.1, 0.2});
  check_gradients("clipbyavgnorm", {x}, {.ints = {1}, .floats = {1}});
  check_gradients("clipbyavgnorm", {x}, {.floats = {0.5}});
}

TEST_CASE("clipping by norm shrinks only the parts above the limit") {
  const Tensor x = f32({3, 2}, {6, 8, 0.6, 0.8, 0, 0});
  check_close(op("clipbynorm", {x}, {{-1}, {5}}), f32({3, 2}, {3, 4, 0.6, 0.8, 0, 0}));
  check_close(op("clipbyavgnorm", {x}, {{1}, {2.5}}), f32({3, 2}, {3, 4, 0.6, 0.8, 0, 0}));
  check_equal(op("clipbynorm", {tensor(DType::kFloat16, {2}, {600, 800})}, {.floats = {5}}),
              tensor(DType::kFloat16, {2}, {3, 4}));
  check_refused("clipbynorm", {i32({1}, {1})}, {.floats = {1}}, "int32");
}

TEST_CASE("clipbynorm_bp is the gradient on both sides of the limit") {
  const Tensor x = f64({3, 2}, {3, -4, 0.3, 0.4, 0, 0});
  check_gradients("clipbynorm", {x}, {{1}, {1}});
  check_gradients("clipbynorm", {x}, {.floats = {1}});
}

TEST_CASE("clip_by_global_norm scales every input by one factor") {
  const Tensors inputs{f32({1, 1}, {6}), f32({2}, {0, -8})};
  const Tensors results = evaluate("clip_by_global_norm", inputs, {.floats = {5}});
  check_close(results.at(0), f32({1, 1}, {3}));
  check_close(results.at(1), f32({2}, {0, -4}));
  check_close(results.at(2), f32({}, {10}));
  check_equal(evaluate("clip_by_global_norm", inputs, {.floats = {11}})[1], inputs[1]);
}

}  // namespace flatrun::test
