#include "tests/support/gradients.h"

namespace flatrun::test {

using enum DType;

TEST_CASE("reshape keeps the row-major sequence under either order marker") {
  const Tensor x = counting(kInt32, {2, 3});
  check_equal(op("reshape", {x}, {.ints = {3, -1}}), counting(kInt32, {3, 2}));
  check_equal(op("reshape", {x}, {.ints = {-102, 3, 2}}), counting(kInt32, {3, 2}));
  check_equal(op("reshape", {x, i64({1}, {6})}, {.ints = {-99}}), counting(kInt32, {6}));
  check_equal(op("reshape", {f32({1}, {7})}), f32({}, {7}));
  check_equal(op("order", {x}, {.ints = {1}}), x);
  check_refused("reshape", {x}, {.ints = {4, -1}}, "cannot reshape [2, 3] to [4, -1]");
  check_refused("reshape", {x}, {.ints = {0, -1}}, "cannot reshape");
  check_refused("reshape", {x}, {.ints = {-1, -1}}, "only one dimension");
}

TEST_CASE("reshape infers an extent of an empty tensor") {
  check_equal(op("reshape", {f32({10, 0}, {})}, {.ints = {5, -1}}), f32({5, 0}, {}));
  check_equal(op("reshape", {f32({6, 0}, {})}, {.ints = {-1, 0, 2}}), f32({3, 0, 2}, {}));
}

TEST_CASE("permute reverses the axes unless it is given an order") {
  const Tensor x = counting(kFloat32, {2, 1, 3});
  check_equal(op("transpose", {x}), f32({3, 1, 2}, {0, 3, 1, 4, 2, 5}));
  check_equal(op("permute", {x}, {.ints = {-1, 0, 1}}), f32({3, 2, 1}, {0, 3, 1, 4, 2, 5}));
  check_equal(op("permute", {x, i32({3}, {1, 0, 2})}, {.ints = {2, 1, 0}}), counting(kFloat32, {1, 2, 3}));
  check_refused("permute", {x}, {.ints = {0, 0, 1}}, "not a permutation");
}

TEST_CASE("squeeze drops only axes of extent 1") {
  const Tensor x = counting(kInt8, {1, 2, 1});
  check_equal(op("squeeze", {x}), counting(kInt8, {2}));
  check_equal(op("squeeze", {x, i32({1}, {0})}, {.ints = {1, -1}}), counting(kInt8, {1, 2}));
  check_equal(op("squeeze", {x, i32({1}, {0})}), counting(kInt8, {2, 1}));
  check_equal(op("squeeze", {f32({1, 0}, {})}), f32({0}, {}));
  check_refused("squeeze", {x}, {.ints = {3}}, "axis 3");
}

TEST_CASE("expand_dims inserts an axis") {
  const Tensor x = counting(kInt8, {2, 3});
  check_equal(op("expand_dims", {x}, {.ints = {-1}}), counting(kInt8, {2, 3, 1}));
  check_equal(op("expand_dims", {x, i32({}, {1})}), counting(kInt8, {2, 1, 3}));
  check_equal(op("expand_dims", {f32({}, {4})}, {.ints = {1}}), f32({1}, {4}));
  check_equal(op("expand_dims", {f32({1, 1}, {4})}, {.ints = {0}}), f32({1, 1, 1}, {4}));
  check_refused("expand_dims", {x}, {.ints = {3}}, "axis 3");
}

TEST_CASE("tile repeats the whole tensor along each axis") {
  const Tensor x = bools({1, 2}, {1, 0});
  check_equal(op("tile", {x}, {.ints = {2, 2}}), bools({2, 4}, {1, 0, 1, 0, 1, 0, 1, 0}));
  check_equal(op("tile", {x, i32({2}, {1, 2})}, {.ints = {7}}), bools({1, 4}, {1, 0, 1, 0}));
  check_equal(op("tile", {x}, {.ints = {0, 1}}), bools({0, 2}, {}));
  check_refused("tile", {x}, {.ints = {2}}, "needs 2 repeat counts");
}

TEST_CASE("tile_to_shape broadcasts") {
  check_equal(op("tile_to_shape", {i32({2, 1}, {1, 2})}, {.ints = {1, 2, 2}}), i32({1, 2, 2}, {1, 1, 2, 2}));
  check_refused("tile_to_shape", {i32({2}, {1, 2})}, {.ints = {4}}, "cannot broadcast [2] to [4]");
}

TEST_CASE("the gradients of tiling add up the copies") {
  Random random(1);
  check_gradients("tile", {random.f64({2, 3, 2})}, {.ints = {2, 1, 3}});
  check_gradients("tile", {random.f64({2, 3}), i32({2}, {3, 2})});
  check_gradients("tile_to_shape", {random.f64({2, 1})}, {.ints = {3, 2, 4}});
  check_refused("tile_bp", {random.f64({2, 3}), random.f64({6, 2})}, {.ints = {2, 1}}, "the gradient");
  check_refused("tile_to_shape_bp", {random.f64({2}), random.f64({3})}, {.ints = {3}}, "does not broadcast");
}

TEST_CASE("reshapeas, flatten_2d and broadcast_to") {
  const Tensor x = counting(kInt32, {2, 1, 2});
  check_equal(op("reshape_as", {x, f32({4}, {9, 9, 9, 9})}), f32({4}, {0, 1, 2, 3}));
  check_equal(op("flatten_2d", {x}, {.ints = {0}}), counting(kInt32, {1, 4}));
  check_equal(op("broadcast_to", {x, i32({3}, {2, 2, 2})}), i32({2, 2, 2}, {0, 1, 0, 1, 2, 3, 2, 3}));
  check_refused("broadcast_to", {x, i32({3}, {1, 1, 2})}, {}, "cannot broadcast");
}

TEST_CASE("repeat takes one count, or one for each slice") {
  const Tensor x = counting(kInt32, {1, 3});
  check_equal(op("repeat", {x}, {.ints = {2, -1}}), i32({1, 6}, {0, 0, 1, 1, 2, 2}));
  check_equal(op("repeat", {x}, {.ints = {2, 0, 1, 1}}), i32({1, 3}, {0, 0, 2}));
  check_equal(op("repeat", {x}, {.ints = {0, 0}}), i32({0, 3}, {}));
  check_refused("repeat", {x}, {.ints = {1, 2, 1}}, "cannot repeat");
  check_refused("repeat", {x}, {.ints = {-1, 1}}, "cannot repeat");
}

TEST_CASE("roll rotates along axes, or the flattened tensor") {
  const Tensor x = counting(kInt32, {2, 3});
  check_equal(op("roll", {counting(kInt32, {5})}, {.ints = {3}}), i32({5}, {2, 3, 4, 0, 1}));
  check_equal(op("roll", {x}, {.ints = {-7}}), i32({2, 3}, {1, 2, 3, 4, 5, 0}));
  check_equal(op("roll", {x}, {.ints = {1, 0, 1}}), i32({2, 3}, {5, 3, 4, 2, 0, 1}));
  check_equal(op("roll", {x, i32({2}, {2, 4}), i32({2}, {-1, 0})}), i32({2, 3}, {1, 2, 0, 4, 5, 3}));
  check_equal(op("roll", {f32({0}, {})}, {.ints = {1}}), f32({0}, {}));
  check_refused("roll", {x, i32({2}, {1, 1}), i32({1}, {0})}, {}, "do not match");
}

TEST_CASE("space_to_depth makes the offset in the block the major part of the channel, and depth_to_space undoes it") {
  check_equal(op("space_to_depth", {counting(kInt32, {1, 2, 2, 2})}, {.ints = {2, 0}}),
              i32({1, 8, 1, 1}, {0, 4, 1, 5, 2, 6, 3, 7}));
  check_equal(op("space_to_depth", {counting(kInt32, {1, 2, 4, 1})}, {.ints = {2, 1}}),
              i32({1, 1, 2, 4}, {0, 1, 4, 5, 2, 3, 6, 7}));
  const Tensor x = counting(kInt32, {2, 6, 3, 9});
  for (const std::int64_t layout : {0, 1}) {
    check_equal(op("depth_to_space", {op("space_to_depth", {x}, {.ints = {3, layout}})}, {.ints = {3, layout}}), x);
  }
  check_refused("depth_to_space", {x}, {.ints = {2, 0}}, "the square of the block size 2 must divide");
}

}  // namespace flatrun::test
