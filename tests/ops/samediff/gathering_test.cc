#include "tests/support/tensors.h"

namespace flatrun::test {

using enum DType;

TEST_CASE("gather puts the shape of the indices in place of the axis") {
  const Tensor x = counting(kInt32, {2, 3});
  check_equal(op("gather", {x, i64({1, 2}, {2, 0})}, {.ints = {-1}}), i32({2, 1, 2}, {2, 0, 5, 3}));
  check_equal(op("gather", {x, i32({}, {1}), i32({}, {1})}, {.ints = {0}}), i32({2}, {1, 4}));
  check_equal(op("gather", {x, i32({0}, {})}), i32({0, 3}, {}));
  for (const DType dtype : numeric_dtypes()) {
    check_equal(op("gather", {tensor(dtype, {2}, {0, 1}), i32({3}, {1, 1, 0})}), tensor(dtype, {3}, {1, 1, 0}));
  }
}

TEST_CASE("gather takes indices from its arguments, where a single one drops the axis") {
  const Tensor x = counting(kInt32, {2, 3});
  check_equal(op("gather", {x}, {.ints = {1, 2}}), i32({2}, {2, 5}));
  check_equal(op("gather", {x}, {.ints = {1, 2, 1}}), i32({2, 2}, {2, 1, 5, 4}));
  check_refused("gather", {x}, {.ints = {1}}, "the indices are missing");
}

TEST_CASE("gather_nd reads elements or whole rows") {
  const Tensor x = counting(kFloat32, {2, 3});
  check_equal(op("gather_nd", {x, i32({2, 2}, {1, 2, 0, 1})}), f32({2}, {5, 1}));
  check_equal(op("gather_nd", {x, i32({1}, {1})}), f32({3}, {3, 4, 5}));
  check_refused("gather_nd", {x, i32({3}, {0, 0, 0})}, {}, "cannot index");
}

TEST_CASE("embedding_lookup picks rows of one table, or whole tables among several") {
  const Tensor table = counting(kFloat32, {2, 3});
  check_equal(op("embedding_lookup", {table, i32({1}, {1})}, {.ints = {0}}), f32({1, 3}, {3, 4, 5}));
  check_equal(op("embedding_lookup", {f32({1, 2}, {1, 2}), i32({1, 2}, {3, 4}), i32({2, 1}, {1, 0})}, {.ints = {0}}),
              f32({2, 1, 2}, {3, 4, 1, 2}));
}

TEST_CASE("gathering checks indices without being asked to") {
  const Tensor x = counting(kFloat32, {2, 3});
  for (const char* name : {"gather", "gather_nd", "embedding_lookup"}) {
    check_refused(name, {x, i32({1}, {2})}, {}, "index 2 is out of range");
    check_refused(name, {x, i32({1}, {-1})}, {}, "index -1 is out of range");
    check_refused(name, {x, f32({1}, {0})}, {}, "must be integers");
  }
}

}  // namespace flatrun::test
