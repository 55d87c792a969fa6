#include "tests/support/gradients.h"
#include "tests/support/tensors.h"

namespace flatrun::test {

TEST_CASE("sorted segment ops give 0 for an empty segment, or 1 for a product") {
  const Tensors inputs{f32({3, 2}, {-1, 2, -3, 4, 5, 6}), i32({3}, {0, 0, 2})};
  check_equal(op("segment_sum", inputs), f32({3, 2}, {-4, 6, 0, 0, 5, 6}));
  check_equal(op("segment_mean", inputs), f32({3, 2}, {-2, 3, 0, 0, 5, 6}));
  check_equal(op("segment_prod", inputs), f32({3, 2}, {3, 8, 1, 1, 5, 6}));
  check_equal(op("segment_max", inputs), f32({3, 2}, {-1, 4, 0, 0, 5, 6}));
  check_equal(op("segment_min", inputs), f32({3, 2}, {-3, 2, 0, 0, 5, 6}));
  check_equal(op("segment_max", {f32({0, 2}, {}), i32({0}, {})}), f32({0, 2}, {}));
}

TEST_CASE("unsorted segment ops take their count from an argument or an input") {
  const Tensor x = f64({5}, {1, 7, 2, 3, 4});
  const Tensor ids = i64({5}, {1, 0, 1, 1, 1});
  check_equal(op("unsorted_segment_sum", {x, ids}, {.ints = {3}}), f64({3}, {7, 10, 0}));
  check_equal(op("unsorted_segment_mean", {x, ids, i32({}, {3})}), f64({3}, {7, 2.5, 0}));
  check_equal(op("unsorted_segment_sqrt_n", {x, ids}, {.ints = {3}}), f64({3}, {7, 5, 0}));
  check_equal(op("unsorted_segment_prod", {x, ids}, {.ints = {3}}), f64({3}, {7, 24, 1}));
}

TEST_CASE("an empty unsorted segment has the largest finite magnitude as its extreme") {
  const auto check = [](DType dtype, double max_of_none, double min_of_none) {
    const Tensors inputs{tensor(dtype, {2}, {3, 5}), i32({2}, {1, 1})};
    check_equal(op("unsorted_segment_max", inputs, {.ints = {2}}), tensor(dtype, {2}, {max_of_none, 5}));
    check_equal(op("unsorted_segment_min", inputs, {.ints = {2}}), tensor(dtype, {2}, {min_of_none, 3}));
  };
  check(DType::kInt8, -127, 127);
  check(DType::kUInt8, 0, 255);
  check(DType::kFloat16, -65504, 65504);
  check(DType::kFloat32, -std::numeric_limits<float>::max(), std::numeric_limits<float>::max());
}

TEST_CASE("segment gradients match central differences") {
  const Tensor x = Random(1).f64({4, 2}, 0.5, 2);
  for (const std::string name : {"segment_sum", "segment_mean", "segment_prod", "segment_max", "segment_min"}) {
    check_gradients(name, {x, i32({4}, {0, 0, 0, 2})});
    check_gradients("unsorted_" + name, {x, i32({4}, {1, 0, 1, 1})}, {.ints = {2}});
  }
  check_gradients("unsorted_segment_sqrt_n", {x, i32({4}, {1, 0, 1, 1})}, {.ints = {2}});
}

TEST_CASE("the gradient of a segment's product is right at zeros") {
  const Tensors inputs{f64({5, 2}, {2, 0, 0, 0, 3, 5, 0, 4, 7, 2}), i32({5}, {0, 0, 0, 1, 2})};
  check_gradients("segment_prod", inputs);
  check_gradients("unsorted_segment_prod", inputs, {.ints = {4}});
}

TEST_CASE("an element that is only close to its segment's extreme has no gradient") {
  const Tensors inputs{f64({3}, {1e-9, 3e-9, 2e-9}), i32({3}, {0, 0, 0}), f64({1}, {5})};
  for (const std::string prefix : {"", "unsorted_"}) {
    check_equal(evaluate(prefix + "segment_max_bp", inputs)[0], f64({3}, {0, 5, 0}));
    check_equal(evaluate(prefix + "segment_min_bp", inputs)[0], f64({3}, {5, 0, 0}));
  }
}

TEST_CASE("every tied extreme of a segment takes the whole gradient") {
  const Tensor ids = i32({3}, {0, 0, 0});
  const Tensors gradients = evaluate("segment_max_bp", {f32({3}, {2, 1, 2}), ids, f32({1}, {5})});
  check_equal(gradients[0], f32({3}, {5, 0, 5}));
  check_equal(gradients[1], ids);
}

TEST_CASE("segment ops check their ids") {
  const Tensor x = f32({2}, {1, 2});
  check_refused("segment_sum", {x, i32({3}, {0, 0, 1})}, {}, "needs an id");
  check_refused("segment_sum", {x, i32({2}, {-1, 0})}, {}, "out of range");
  check_refused("unsorted_segment_sum", {x, i32({2}, {0, 2})}, {.ints = {2}}, "out of range");
  check_refused("unsorted_segment_sum", {x, i32({2}, {0, 0})}, {.ints = {-1}}, "must not be negative");
  check_refused("segment_sum_bp", {x, i32({2}, {0, 2}), x}, {}, "out of range");
  check_refused("segment_mean", {i32({1}, {1}), i32({1}, {0})}, {}, "floating-point");
}

}  // namespace flatrun::test
