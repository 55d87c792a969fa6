#include "tests/support/gradients.h"

namespace flatrun::test {

namespace {

using enum DType;

struct Masks {
  std::int64_t begin = 0;
  std::int64_t ellipsis = 0;
  std::int64_t end = 0;
  std::int64_t new_axis = 0;
  std::int64_t shrink = 0;
};

// `lists` has the begins, then the ends, then the strides.
OpArguments subscripts(const std::vector<std::int64_t>& lists, const Masks& masks = {}) {
  OpArguments arguments{.ints = {masks.begin, masks.ellipsis, masks.end, masks.new_axis, masks.shrink}};
  arguments.ints.insert(arguments.ints.end(), lists.begin(), lists.end());
  return arguments;
}

}  // namespace

TEST_CASE("slice takes a window, to the end for a size of -1") {
  const Tensor x = counting(kInt32, {2, 3});
  check_equal(op("slice", {x}, {.ints = {0, 1, 2, -1}}), i32({2, 2}, {1, 2, 4, 5}));
  check_equal(op("slice", {x, i64({2}, {2, 0}), i64({2}, {0, 2})}), i32({0, 2}, {}));
  check_refused("slice", {x}, {.ints = {0, 2, 1, 2}}, "does not lie within [2, 3]");
  check_refused("slice", {x}, {.ints = {-1, 0, 1, 1}}, "does not lie within");
  check_refused("slice", {x, i64({1}, {0}), i64({1}, {1})}, {}, "needs 2 begins and sizes");
}

TEST_CASE("strided_slice follows Python's ranges") {
  const Tensor x = counting(kInt32, {5});
  check_equal(op("strided_slice", {x}, subscripts({1, 99, 2})), i32({2}, {1, 3}));
  check_equal(op("strided_slice", {x}, subscripts({-1, 1, -2})), i32({2}, {4, 2}));
  check_equal(op("strided_slice", {x}, subscripts({0, 0, -1}, {.begin = 1, .end = 1})), i32({5}, {4, 3, 2, 1, 0}));
  check_equal(op("strided_slice", {x}, subscripts({3, 1, 1})), i32({0}, {}));
  check_equal(op("strided_slice", {i32({0}, {})}, subscripts({0, 0, -1}, {.begin = 1, .end = 1})), i32({0}, {}));
  check_equal(op("stridedslice", {x, i32({1}, {-2}), i32({1}, {0}), i32({1}, {1})}, subscripts({}, {.end = 1})),
              i32({2}, {3, 4}));
  check_refused("strided_slice", {x}, subscripts({0, 1, 0}), "step must not be 0");
  check_refused("strided_slice", {x}, subscripts({0, 1}), "equally many begins, ends and strides");
  check_refused("strided_slice", {x}, subscripts({0, 0, 1, 1, 1, 1}), "2 axes are sliced");
}

TEST_CASE("strided_slice has an ellipsis, new axes and single indices") {
  const Tensor x = counting(kInt32, {2, 2, 3});
  // x[..., None, -1]
  check_equal(
      op("strided_slice", {x}, subscripts({0, 0, -1, 0, 0, 0, 1, 1, 1}, {.ellipsis = 1, .new_axis = 2, .shrink = 4})),
      i32({2, 2, 1}, {2, 5, 8, 11}));
  check_equal(op("strided_slice", {x}, subscripts({1, 0, 2, 0, 0, 0, 1, 1, 1}, {.shrink = 7})), i32({}, {8}));
  check_equal(op("strided_slice", {i32({}, {4})}, subscripts({0, 0, 1}, {.new_axis = 1})), i32({1}, {4}));
  check_refused("strided_slice", {x}, subscripts({2, 3, 1}, {.shrink = 1}), "index 2 is out of range");
  check_refused("strided_slice", {x}, subscripts({0, 0, 0, 0, 1, 1}, {.ellipsis = 3}), "only one ellipsis");
}

TEST_CASE("strided_slice of a scalar's axis is empty, as in libnd4j") {
  check_equal(op("strided_slice", {i32({}, {4})}, subscripts({0, 1, 1})), i32({0}, {}));
}

TEST_CASE("reverse flips each listed axis once") {
  const Tensor x = counting(kInt32, {2, 2});
  check_equal(op("reverse", {x}), x);
  check_equal(op("reverse", {x}, {.ints = {1, -1}}), i32({2, 2}, {1, 0, 3, 2}));
  check_equal(op("reverse_v2", {x, i32({2}, {0, 1})}), i32({2, 2}, {3, 2, 1, 0}));
  check_equal(op("reverse", {f32({0, 2}, {})}, {.ints = {0}}), f32({0, 2}, {}));
  check_refused("reverse", {x}, {.ints = {2}}, "axis 2");
}

TEST_CASE("reverse_sequence turns the start of each sequence") {
  const Tensor x = counting(kInt32, {3, 2});
  check_equal(op("reverse_sequence", {x, i32({2}, {3, 2})}, {.ints = {0, 1}}), i32({3, 2}, {4, 3, 2, 1, 0, 5}));
  check_equal(op("reverse_sequence", {x, i64({3}, {0, 1, 2})}, {.ints = {-1, 0}}), i32({3, 2}, {0, 1, 2, 3, 5, 4}));
  check_refused("reverse_sequence", {x, i32({2}, {4, 2})}, {.ints = {0, 1}}, "4 is out of range");
  check_refused("reverse_sequence", {x, i32({2}, {-1, 2})}, {.ints = {0, 1}}, "-1 is out of range");
  check_refused("reverse_sequence", {x, i32({1}, {1})}, {.ints = {0, 1}}, "expected 2 lengths");
  check_refused("reverse_sequence", {x, i32({2}, {1, 1})}, {.ints = {1, 1}}, "are both 1");
}

TEST_CASE("slice_bp and reverse_bp are gradients, with arguments or with inputs") {
  const Tensor x = Random(1).f64({3, 4});
  check_gradients("slice", {x}, {.ints = {1, 1, -1, 2}});
  check_gradients("slice", {x, i32({2}, {0, 3}), i32({2}, {2, 1})});
  check_gradients("reverse", {x}, {.ints = {-1}});
  check_gradients("reverse", {x, i32({2}, {0, 1})});
  check_refused("slice_bp", {x, x}, {.ints = {1, 1, 2, 2}}, "the gradient");
}

TEST_CASE("strided_slice_bp is a gradient, which comes second among its inputs") {
  const Tensor x = Random(1).f64({3, 4, 2});
  check_gradients("strided_slice", {x}, {.ints = {0, 0, 2, 0, 1, -1, 3, 0, 0, 1, -2}});
  const OpArguments masks{.ints = {0, 1, 0, 0, 0}};
  const Tensor begin = i32({2}, {0, 1});
  const Tensor end = i32({2}, {0, 2});
  const Tensor strides = i32({2}, {1, 1});
  check_gradients([&](const Tensors& in) { return evaluate("strided_slice", {in[0], begin, end, strides}, masks); },
                  [&](const Tensors& in, const Tensors& g) {
                    return evaluate("strided_slice_bp", {in[0], g[0], begin, end, strides}, masks);
                  },
                  {x});
}

}  // namespace flatrun::test
