#include "tests/support/gradients.h"

namespace flatrun::test {

using enum DType;

TEST_CASE("concat takes its axis from an argument or the last input") {
  const Tensor a = i32({2, 1}, {1, 2});
  const Tensor b = i32({2, 2}, {3, 4, 5, 6});
  check_equal(op("concat", {a, b}, {.ints = {-1}}), i32({2, 3}, {1, 3, 4, 2, 5, 6}));
  check_equal(op("concat_v2", {a, a, i64({}, {0})}, {.bools = {true}}), i32({4, 1}, {1, 2, 1, 2}));
  check_refused("concat", {a, b}, {.ints = {0}}, "cannot join [2, 1] and [2, 2]");
  check_refused("concat", {a, f32({2, 1}, {1, 2})}, {.ints = {0}}, "float32");
  check_refused("concat", {i32({}, {0})}, {.bools = {true}}, "nothing to join");
}

TEST_CASE("concat takes scalars, and empty parts of any dtype") {
  check_equal(op("concat", {i32({}, {1}), f32({0}, {}), i32({2}, {2, 3})}, {.ints = {0}}), i32({3}, {1, 2, 3}));
}

TEST_CASE("concat_bp cuts the gradient into the parts") {
  Random random(1);
  check_gradients("concat", {random.f64({2, 1}), random.f64({2, 3})}, {.ints = {-1}});
  check_gradients("concat", {random.f64({}), random.f64({2})}, {.ints = {0}});
  const Tensor part = f32({1}, {0});
  check_equal(evaluate("concat_bp", {part, part, f32({2}, {3, 4}), i32({}, {-1})}, {.bools = {true}}).at(1),
              f32({1}, {4}));
  check_refused("concat_bp", {part, part, f32({3}, {1, 2, 3})}, {.ints = {0}}, "the gradient");
}

TEST_CASE("stack adds an axis and converts to the first dtype") {
  check_equal(op("stack", {i32({2}, {1, 2}), f32({2}, {3, 4})}, {.ints = {-1}}), i32({2, 2}, {1, 3, 2, 4}));
  check_equal(op("pack", {f32({}, {1}), f32({}, {2})}), f32({2}, {1, 2}));
  check_refused("stack", {f32({}, {1}), f32({1}, {2})}, {}, "cannot stack [] and [1]");
}

TEST_CASE("unstack gives a result for each position") {
  const Tensors columns = evaluate("unstack", {counting(kInt16, {2, 3})}, {.ints = {-1}});
  REQUIRE(columns.size() == 3);
  check_equal(columns[2], tensor(kInt16, {2}, {2, 5}));
  CHECK(evaluate("unstack", {f32({0, 2}, {})}, {.ints = {0}}).empty());
  check_refused("unstack", {f32({}, {1})}, {.ints = {0}}, "axis 0");
}

TEST_CASE("split finds its axis before x, after x or in the arguments") {
  const Tensor x = counting(kFloat32, {2, 2});
  const Tensor one = i32({}, {1});
  check_equal(evaluate("split", {x}, {.ints = {2}}).at(1), f32({1, 2}, {2, 3}));
  check_equal(evaluate("split", {one, x}, {.ints = {2}}).at(1), f32({2, 1}, {1, 3}));
  check_equal(evaluate("split", {x, one}, {.ints = {2}}).at(1), f32({2, 1}, {1, 3}));
  check_equal(evaluate("split", {x, one}, {.ints = {2, 0}}).at(1), f32({1, 2}, {2, 3}));
  check_refused("split", {x}, {.ints = {3}}, "split into 3 equal parts");
  check_refused("split", {x}, {.ints = {0}}, "split into 0 equal parts");
}

TEST_CASE("split_v takes sizes of 0, and -1 for the rest") {
  const Tensor x = counting(kInt32, {2, 3});
  const Tensors parts = evaluate("split_v", {x, i32({3}, {1, 0, -1}), i32({}, {-1})});
  REQUIRE(parts.size() == 3);
  check_equal(parts[0], i32({2, 1}, {0, 3}));
  check_equal(parts[1], i32({2, 0}, {}));
  check_equal(parts[2], i32({2, 2}, {1, 2, 4, 5}));
  check_refused("split_v", {x, i32({2}, {1, 2})}, {}, "do not add up");
  check_refused("split_v", {x, i32({2}, {3, -1})}, {}, "out of range");
}

TEST_CASE("parallel_stack stacks along axis 0") {
  check_equal(op("parallel_stack", {i32({2}, {1, 2}), i32({2}, {3, 4})}, {.ints = {1}}), i32({2, 2}, {1, 2, 3, 4}));
}

TEST_CASE("flatten joins its inputs, read by rows or by columns") {
  const Tensors inputs{counting(kInt32, {2, 3}), i32({}, {9})};
  check_equal(op("flatten", inputs, {.ints = {'c'}}), i32({7}, {0, 1, 2, 3, 4, 5, 9}));
  check_equal(op("flatten", inputs, {.ints = {'f'}}), i32({7}, {0, 3, 1, 4, 2, 5, 9}));
}

TEST_CASE("tear gives a piece for each position of the other axes") {
  const Tensors pieces = evaluate("tear", {counting(kInt32, {2, 3, 2})}, {.ints = {2, 0}});
  REQUIRE(pieces.size() == 3);
  check_equal(pieces[1], i32({2, 2}, {2, 3, 8, 9}));
}

}  // namespace flatrun::test
