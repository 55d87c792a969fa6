#include "tests/support/tensors.h"

namespace flatrun::test {

using enum DType;

TEST_CASE("pad fills with a constant or mirrors the edge") {
  const Tensor x = i32({3}, {1, 2, 3});
  const Tensor amounts = i32({1, 2}, {2, 1});
  check_equal(op("pad", {x, amounts}, {.ints = {0}}), i32({6}, {0, 0, 1, 2, 3, 0}));
  check_equal(op("pad", {x, amounts}, {.ints = {0}, .floats = {7}}), i32({6}, {7, 7, 1, 2, 3, 7}));
  check_equal(op("pad", {x, amounts, i32({}, {9})}, {.ints = {0}, .floats = {7}}), i32({6}, {9, 9, 1, 2, 3, 9}));
  check_equal(op("pad", {x, amounts}, {.ints = {1}}), i32({6}, {3, 2, 1, 2, 3, 2}));
  check_equal(op("pad", {x, amounts}, {.ints = {2}}), i32({6}, {2, 1, 1, 2, 3, 3}));
  check_equal(op("pad", {i32({0}, {}), amounts}, {.ints = {0}}), i32({3}, {0, 0, 0}));
  check_refused("pad", {x, amounts}, {.ints = {3}}, "mode must be 0 to 2");
  check_refused("pad", {x, i32({1, 2}, {-1, 0})}, {.ints = {0}}, "must not be negative");
  check_refused("pad", {x, i32({2, 2}, {0, 0, 0, 0})}, {.ints = {0}}, "must have shape [1, 2]");
}

TEST_CASE("space_to_batch makes the offset in the block the major part of the batch") {
  const Tensor x = i32({2, 1, 2, 1}, {1, 2, 3, 4});
  check_equal(op("space_to_batch", {x, i32({2, 2}, {1, 0, 0, 0})}, {.ints = {2}}),
              i32({8, 1, 1, 1}, {0, 0, 0, 0, 1, 3, 2, 4}));
  check_refused("space_to_batch", {x, i32({2, 2}, {0, 0, 0, 0})}, {.ints = {2}}, "must divide the spatial dimensions");
  check_refused("space_to_batch", {x, i32({2, 2}, {0, 0, 0, 0})}, {.ints = {0}}, "must be positive");
}

TEST_CASE("batch_to_space undoes space_to_batch") {
  const Tensor x = counting(kFloat16, {2, 3, 5, 2});
  const Tensor margins = i32({2, 2}, {1, 2, 0, 1});
  const Tensor batched = op("space_to_batch", {x, margins}, {.ints = {3}});
  check_equal(op("batch_to_space", {batched, margins}, {.ints = {3}}), x);
  check_refused("batch_to_space", {batched, margins}, {.ints = {2}}, "must divide the batch");
  check_refused("batch_to_space", {batched, i32({2, 2}, {4, 3, 0, 0})}, {.ints = {3}}, "cannot crop 7");
}

TEST_CASE("mirror_pad numbers its modes from reflection") {
  check_equal(op("mirror_pad", {f32({3}, {1, 2, 3}), i32({2}, {1, 2})}, {.ints = {0}}), f32({6}, {2, 1, 2, 3, 2, 1}));
  check_equal(op("mirror_pad", {f32({1, 2}, {1, 2}), i32({2, 2}, {1, 0, 0, 1})}, {.ints = {5}}),
              f32({2, 3}, {1, 2, 2, 1, 2, 2}));
  check_equal(op("mirror_pad", {f32({}, {4}), i32({2, 1}, {1, 0})}, {.ints = {1}}), f32({2}, {4, 4}));
}

TEST_CASE("the _nd forms take a block size for each axis, and leave later axes alone") {
  const Tensor line = op("space_to_batch_nd", {i32({1, 3}, {1, 2, 3}), i32({1}, {2}), i32({1, 2}, {0, 1})});
  check_equal(line, i32({2, 2}, {1, 3, 2, 0}));
  const Tensor x = counting(kInt32, {2, 3, 4, 2, 2});
  const Tensor block = i32({2}, {1, 3});
  const Tensor margins = i32({2, 2}, {1, 0, 1, 1});
  const Tensor batched = op("space_to_batch_nd", {x, block, margins});
  CHECK(batched.shape() == Shape{6, 4, 2, 2, 2});
  check_equal(op("batch_to_space_nd", {batched, block, margins}), x);
  check_refused("space_to_batch_nd", {line, block, margins}, {}, "needs 2 spatial axes");
}

}  // namespace flatrun::test
