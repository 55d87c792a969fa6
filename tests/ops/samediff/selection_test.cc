#include "tests/support/tensors.h"

namespace flatrun::test {

using enum DType;

TEST_CASE("select and Where choose elements or whole rows") {
  const Tensor x = i32({2, 2}, {1, 2, 3, 4});
  const Tensor y = i32({2, 2}, {5, 6, 7, 8});
  check_equal(op("select", {bools({2, 2}, {1, 0, 0, 1}), x, y}), i32({2, 2}, {1, 6, 7, 4}));
  check_equal(op("Where", {f32({2}, {0, 0.5}), x, y}), i32({2, 2}, {5, 6, 3, 4}));
  check_refused("select", {bools({}, {1}), x, y}, {}, "each of their rows");
  check_refused("select", {bools({2}, {1, 1}), x, i32({}, {1})}, {}, "the same shape");
}

TEST_CASE("Where and where_np list the coordinates of true elements") {
  const Tensor mask = bools({2, 3}, {0, 1, 0, 1, 0, 1});
  check_equal(op("Where", {mask}), i64({3, 2}, {0, 1, 1, 0, 1, 2}));
  check_equal(op("Where", {f32({2, 0}, {})}), i64({0, 2}, {}));
  check_equal(op("Where", {bools({}, {1})}), i64({1, 0}, {}));
  check_equal(evaluate("where_np", {mask}).at(0), i64({3}, {0, 1, 1}));
  check_equal(evaluate("where_np", {mask}).at(1), i64({3}, {1, 0, 2}));
}

TEST_CASE("where_np fills the true places in turn") {
  const Tensor mask = bools({3}, {0, 1, 1});
  const Tensor x = f32({3}, {1, 2, 3});
  check_equal(op("where_np", {mask, x, f32({3}, {7, 8, 9})}), f32({3}, {1, 7, 8}));
  check_equal(op("where_np", {mask, x, f32({1, 1}, {7})}), f32({3}, {1, 7, 7}));
  check_refused("where_np", {mask, x, f32({0}, {})}, {}, "out of range");
}

TEST_CASE("choose keeps the elements that meet a condition, and counts them") {
  constexpr int kLess = 2;
  const Tensor x = f32({2, 2}, {1, 5, 2, 7});
  const std::vector<Tensor> chosen = evaluate("choose", {x}, {.ints = {kLess}, .floats = {3}});
  check_equal(chosen.at(0), f32({2}, {1, 2}));
  check_equal(chosen.at(1), i64({}, {2}));
  check_equal(evaluate("choose", {f32({}, {2}), x}, {.ints = {kLess}}).at(0), f32({1}, {1}));
  check_equal(evaluate("choose", {x, f32({4}, {0, 6, 0, 8})}, {.ints = {kLess}}).at(0), f32({2}, {5, 7}));
  check_refused("choose", {x, f32({2}, {0, 0})}, {.ints = {kLess}}, "cannot compare 4 elements with 2");
}

TEST_CASE("onehot takes its depth and levels from inputs or arguments") {
  const Tensor indices = i32({3}, {1, -1, 0});
  check_equal(op("onehot", {indices}, {.ints = {0, 2}, .floats = {5, 3}}), f32({2, 3}, {3, 3, 5, 5, 3, 3}));
  check_equal(op("onehot", {indices, i32({}, {2}), i32({}, {7})}, {.floats = {5, 3}, .dtypes = {kInt32}}),
              i32({3, 2}, {0, 7, 0, 0, 7, 0}));
  check_refused("onehot", {indices}, {.ints = {0, 0}}, "must be positive");
}

TEST_CASE("sequence_mask is at least as wide as the longest length") {
  const Tensor lengths = i32({2}, {2, 0});
  check_equal(op("sequence_mask", {lengths}, {.ints = {1}}), bools({2, 2}, {1, 1, 0, 0}));
  check_equal(op("sequence_mask", {lengths}, {.ints = {3, 9}}), i32({2, 3}, {1, 1, 0, 0, 0, 0}));
  check_equal(op("sequence_mask", {lengths, i32({}, {1})}, {.ints = {5}}), f32({2, 2}, {1, 1, 0, 0}));
  check_equal(op("sequence_mask", {i32({0}, {})}), bools({0, 0}, {}));
}

}  // namespace flatrun::test
