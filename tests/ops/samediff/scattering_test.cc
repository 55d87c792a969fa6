#include "tests/support/gradients.h"

namespace flatrun::test {

using enum DType;

TEST_CASE("scatter ops apply repeated indices one after another") {
  for (const DType dtype : {kInt32, kFloat16, kFloat64}) {
    const Tensors inputs{tensor(dtype, {3}, {24, 5, 6}), i32({3}, {0, 2, 0}), tensor(dtype, {3}, {2, 3, 4})};
    check_equal(op("scatter_add", inputs), tensor(dtype, {3}, {30, 5, 9}));
    check_equal(op("scatter_sub", inputs), tensor(dtype, {3}, {18, 5, 3}));
    check_equal(op("scatter_mul", inputs), tensor(dtype, {3}, {192, 5, 18}));
    check_equal(op("scatter_div", inputs), tensor(dtype, {3}, {3, 5, 2}));
    check_equal(op("scatter_max", inputs), tensor(dtype, {3}, {24, 5, 6}));
    check_equal(op("scatter_min", inputs), tensor(dtype, {3}, {2, 5, 3}));
    check_equal(op("scatter_upd", inputs), tensor(dtype, {3}, {4, 5, 3}));
    check_equal(inputs[0], tensor(dtype, {3}, {24, 5, 6}));
  }
}

TEST_CASE("scatter ops take updates shaped like the indices or as a list") {
  const Tensor x = f32({2, 2}, {0, 0, 0, 0});
  const Tensor swapped = f32({2, 2}, {2, 3, 0, 1});
  check_equal(op("ScatterAdd", {x, i32({1, 2}, {1, 0}), counting(kFloat32, {1, 2, 2})}), swapped);
  check_equal(op("ScatterAdd", {x, i32({1, 2}, {1, 0}), counting(kFloat32, {2, 2})}), swapped);
  check_equal(op("scatter_upd", {x, i32({}, {1}), f32({2}, {7, 8})}), f32({2, 2}, {0, 0, 7, 8}));
  check_equal(op("scatter_upd", {x, i32({0}, {}), f32({0}, {})}), x);
  check_refused("scatter_add", {x, i32({1}, {0}), f32({1, 3}, {1, 2, 3})}, {}, "must have shape [1, 2]");
  check_refused("scatter_add", {x, i32({1}, {0}), f32({2}, {1, 2})}, {}, "must start with");
}

TEST_CASE("scatter ops refuse bad indices and integer division by zero") {
  const Tensor x = i32({2}, {1, 2});
  check_refused("scatter_add", {x, i32({1}, {2}), i32({1}, {1})}, {}, "index 2 is out of range");
  check_refused("scatter_upd", {x, i32({1}, {-1}), i32({1}, {1})}, {}, "index -1 is out of range");
  check_refused("scatter_div", {x, i32({1}, {0}), i32({1}, {0})}, {}, "zero");
}

TEST_CASE("scatter_nd_update lets the last write win") {
  const Tensor x = counting(kInt32, {2, 2});
  check_equal(op("scatter_nd_update", {x, i32({2, 2}, {1, 0, 1, 0}), i32({2}, {7, 8})}), i32({2, 2}, {0, 1, 8, 3}));
  check_refused("scatter_nd_update", {x, i32({1, 2}, {0, 2}), i32({1}, {7})}, {}, "index 2 is out of range");
}

TEST_CASE("dynamic_partition deals out slices and drops those with no partition") {
  const Tensor x = counting(kFloat32, {2, 2, 2});
  const Tensors parts = evaluate("dynamic_partition", {x, i32({2, 2}, {2, 0, 5, 2})}, {.ints = {3}});
  REQUIRE(parts.size() == 3);
  check_equal(parts[0], f32({1, 2}, {2, 3}));
  check_equal(parts[1], f32({0, 2}, {}));
  check_equal(parts[2], f32({2, 2}, {0, 1, 6, 7}));
  check_refused("dynamic_partition", {x, i32({3}, {0, 0, 0})}, {.ints = {1}}, "must start with");
  check_refused("dynamic_partition", {x, i32({2}, {0, 0})}, {.ints = {0}}, "partitions, found 0");
}

TEST_CASE("dynamic_partition_bp puts each gradient back") {
  check_gradients("dynamic_partition", {Random(1).f64({2, 2, 3}), i32({2, 2}, {2, 0, -1, 2})}, {.ints = {3}});
}

TEST_CASE("dynamic_stitch lets later slices win and leaves unnamed rows 0") {
  check_equal(
      op("dynamic_stitch", {i32({}, {3}), i64({1, 2}, {0, 3}), f32({2}, {8, 9}), counting(kFloat32, {1, 2, 2})}),
      f32({4, 2}, {0, 1, 0, 0, 0, 0, 2, 3}));
  check_equal(op("dynamic_stitch", {i32({0}, {}), i32({1}, {0}), f32({0}, {}), f32({1, 2}, {1, 2})}),
              f32({1, 2}, {1, 2}));
  check_equal(op("dynamic_stitch", {i32({0}, {}), f32({0, 2}, {})}), f32({0, 2}, {}));
  check_refused("dynamic_stitch", {i32({1}, {-1}), f32({1}, {1})}, {}, "index -1 is out of range");
  check_refused("dynamic_stitch", {i32({1}, {0})}, {}, "as many tensors as lists");
}

TEST_CASE("the scatter_nd ops apply repeated coordinates one after another") {
  const Tensor places = i32({3, 2}, {0, 1, 1, 0, 0, 1});
  const Tensor updates = f32({3}, {1, 2, 4});
  check_equal(op("scatter_nd", {places, updates, i32({2}, {2, 2})}), f32({2, 2}, {0, 5, 2, 0}));
  check_equal(op("scatter_nd_add", {counting(kFloat32, {2, 2}), places, updates}), f32({2, 2}, {0, 6, 4, 3}));
  check_equal(op("scatter_nd_sub", {counting(kFloat32, {2, 2}), places, updates}), f32({2, 2}, {0, -4, 0, 3}));
  check_refused("scatter_nd", {places, updates, i32({2}, {2, 1})}, {}, "index 1");
}

TEST_CASE("scatter_update combines sub-arrays in each of its modes") {
  const Tensor x = f32({1, 2}, {7, 8});
  const Tensor updates = f32({1, 2}, {2, 4});
  const std::vector<double> twice_into_column_1{14, 2, 64, 1, 10, 16, 4};
  for (std::int64_t mode = 0; const double expected : twice_into_column_1) {
    check_equal(op("scatter_update", {x, updates}, {.ints = {mode++, 1, 0, 2, 1, 1}}), f32({1, 2}, {7, expected}));
  }
  check_refused("scatter_update", {x, updates}, {.ints = {7, 1, 0, 1, 0}}, "mode must be 0 to 6");
  check_refused("scatter_update", {x, updates}, {.ints = {4, 1, 0, 1, 2}}, "index 2");
  check_refused("scatter_update", {x, f32({2, 1}, {1, 2})}, {.ints = {0, 1, 0, 1, 0}}, "must have as many elements");
}

}  // namespace flatrun::test
