#include "tests/support/tensors.h"

namespace flatrun::test {

// [[2, 0, 4], [0, 0, 0], [8, 6, 0]], with the last row stored backwards.
TEST_CASE("barnes_symmetrized averages a matrix with its transpose") {
  const std::vector<Tensor> results =
      evaluate("barnes_symmetrized", {i32({4}, {0, 2, 2, 4}), i32({4}, {0, 2, 1, 0}), f32({4}, {2, 4, 6, 8})});
  check_equal(results[0], i32({1, 4}, {0, 2, 3, 5}));
  check_equal(results[1], i32({1, 5}, {0, 2, 2, 0, 1}));
  check_equal(results[2], f32({1, 5}, {2, 6, 3, 6, 3}));
}

TEST_CASE("barnes_edge_forces adds up the pull of each row's entries") {
  const Tensor points = f64({3, 2}, {0, 0, 1, 0, 0, 2});
  check_close(
      op("barnes_edge_forces", {i32({3}, {0, 2, 3}), i32({3}, {1, 2, 0}), f64({3}, {4, 10, 6}), points}, {.ints = {2}}),
      f64({3, 2}, {-2, -4, 3, 0, 0, 0}));
}

TEST_CASE("a sparse matrix is checked") {
  const Tensor one = f32({1, 1}, {1});
  const Tensor column = i32({1}, {5});
  check_refused("barnes_symmetrized", {i32({2}, {0, 1}), column, one}, {}, "column 5 is out of range");
  check_refused("barnes_symmetrized", {i32({2}, {0, 2}), column, one}, {}, "must ascend within the 1 entries");
  check_refused("barnes_symmetrized", {i32({2}, {1, 0}), column, one}, {}, "must ascend");
  check_refused("barnes_symmetrized", {i32({2}, {0, 1}), column, one}, {.ints = {2}}, "one more than its 2 rows");
  check_refused("barnes_edge_forces", {i32({2}, {0, 1}), column, one, one}, {.ints = {1}}, "out of range");
}

TEST_CASE("barnes_gains grow where the signs differ, and have a floor") {
  check_close(op("barnes_gains", {f32({4}, {1, 1, 1, 0}), f32({4}, {2, 2, 0, 1}), f32({4}, {-1, 3, 1, 1})}),
              f32({4}, {1.2, 0.8, 1.2, 0.01}));
}

TEST_CASE("cell_contains includes the faces, and looks at the first coordinates only") {
  const std::vector<Tensor> inputs{f32({2}, {0, 0}), f32({2}, {1, 1}), f32({2}, {-1, 2})};
  check_equal(op("cell_contains", inputs, {.ints = {1}}), bools({}, {1}));
  check_equal(op("cell_contains", inputs, {.ints = {2}}), bools({}, {0}));
  check_refused("cell_contains", inputs, {.ints = {3}}, "does not have 3 coordinates");
}

TEST_CASE("knn_mindistance is the distance to the nearest point of the box") {
  check_close(op("knn_mindistance", {f32({3}, {-3, 0.5, 5}), f32({3}, {0, 0, 0}), f32({3}, {1, 1, 1})}), f32({}, {5}));
}

}  // namespace flatrun::test
