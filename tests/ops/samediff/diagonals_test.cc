#include "tests/support/gradients.h"
#include "tests/support/tensors.h"

namespace flatrun::test {

TEST_CASE("diag spreads a tensor over a diagonal, and diag_part takes it back") {
  check_equal(op("diag", {i32({2, 1}, {3, 4})}), i32({2, 2}, {3, 0, 0, 4}));
  check_equal(op("diag", {bools({}, {1})}), bools({1, 1}, {1}));
  check_equal(op("diag", {f32({2}, {kInf, kNan})}), f32({2, 2}, {kInf, 0, 0, kNan}));
  check_equal(op("diag", {f32({0}, {})}), f32({0, 0}, {}));
  const Tensor x = counting(DType::kInt8, {2, 3});
  check_equal(op("diag_part", {op("diag", {x})}), x);
  check_refused("diag_part", {x}, {}, "two equal halves");
}

TEST_CASE("matrix_set_diag and trace take wide, tall and empty matrices") {
  const Tensor wide = counting(DType::kInt32, {2, 3});
  const Tensor tall = counting(DType::kInt32, {1, 3, 2});
  check_equal(op("matrix_set_diag", {wide, i32({2}, {8, 9})}), i32({2, 3}, {8, 1, 2, 3, 9, 5}));
  check_equal(op("matrix_set_diag", {tall, i32({1, 2}, {8, 9})}), i32({1, 3, 2}, {8, 1, 2, 9, 4, 5}));
  check_refused("matrix_set_diag", {wide, i32({3}, {7, 8, 9})}, {}, "the diagonal must have shape");
  check_equal(op("trace", {wide}), i32({}, {4}));
  check_equal(op("trace", {tall}), i32({1}, {3}));
  check_equal(op("trace", {f32({2, 0, 3}, {})}), f32({2}, {0, 0}));
  check_refused("trace", {f32({1}, {1})}, {}, "expected a matrix");
}

TEST_CASE("matrix_diag and matrix_diag_part work on each matrix of a batch") {
  check_equal(op("matrix_diag", {i32({2, 2}, {1, 2, 3, 4})}), i32({2, 2, 2}, {1, 0, 0, 2, 3, 0, 0, 4}));
  check_equal(op("matrix_diag_part", {counting(DType::kInt32, {2, 3, 2})}), i32({2, 2}, {0, 3, 6, 9}));
  check_refused("matrix_diag", {f32({}, {1})}, {}, "axis");
}

TEST_CASE("matrix_band_part keeps a band, which is open on a negative side") {
  const Tensor tall = i32({4, 2}, {1, 2, 3, 4, 5, 6, 7, 8});
  check_equal(op("matrix_band_part", {tall}, {.ints = {1, 0}}), i32({4, 2}, {1, 0, 3, 4, 0, 6, 0, 0}));
  check_equal(op("band_part", {tall, i32({}, {0}), i64({1}, {-1})}), i32({4, 2}, {1, 2, 0, 4, 0, 0, 0, 0}));
  check_refused("band_part", {tall, tall, tall}, {}, "must be one number");
}

TEST_CASE("tri and triu cut at any diagonal") {
  check_equal(op("tri", {}, {.ints = {2}}), f32({2, 2}, {1, 0, 1, 1}));
  check_equal(op("tri", {}, {.ints = {2, 3, -1}, .dtypes = {DType::kBool}}), bools({2, 3}, {0, 0, 0, 1, 0, 0}));
  check_equal(op("triu", {f32({2, 2}, {kNan, 2, kInf, 4})}, {.ints = {1}}), f32({2, 2}, {0, 2, 0, 0}));
  check_equal(op("triu", {i32({2}, {5, 6})}), i32({2, 2}, {5, 6, 0, 6}));
  check_refused("tri", {}, {.ints = {-2}}, "-2");
}

TEST_CASE("triu_bp masks the gradient whatever x holds") {
  check_gradients("triu", {counting(DType::kFloat64, {2, 3, 4})}, {.ints = {-1}});
  check_equal(op("triu_bp", {f32({2}, {0, 0}), f32({2, 2}, {1, 2, 3, 4})}), f32({2, 2}, {1, 2, 0, 4}));
  check_refused("triu_bp", {f32({2}, {0, 0}), f32({2}, {0, 0})}, {}, "must have shape [2, 2]");
}

}  // namespace flatrun::test
