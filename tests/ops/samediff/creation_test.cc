#include <cstdint>

#include "tests/support/tensors.h"

namespace flatrun::test {

using enum DType;

TEST_CASE("shape_of, size and rank describe their input") {
  const Tensor x = f32({2, 0, 3}, {});
  check_equal(op("shape_of", {x}), i64({3}, {2, 0, 3}));
  check_equal(op("shape", {x}, {.ints = {9}}), i32({3}, {2, 0, 3}));
  check_equal(op("shape_of", {f32({}, {1})}), i64({0}, {}));
  check_equal(op("size", {x}), i64({}, {0}));
  check_equal(op("size", {counting(kInt8, {2, 3})}), i64({}, {6}));
  check_equal(op("rank", {x}), i32({}, {3}));
}

TEST_CASE("broadcast_dynamic_shape follows NumPy") {
  check_equal(op("broadcast_dynamic_shape", {i32({3}, {2, 1, 0}), i32({2}, {5, 1})}), i32({3}, {2, 5, 0}));
  check_refused("broadcast_dynamic_shape", {i32({1}, {2}), i32({1}, {3})}, {}, "broadcast");
}

TEST_CASE("invert_permutation keeps shape and dtype") {
  check_equal(op("invert_permutation", {f32({1, 4}, {2, 0, 3, 1})}), f32({1, 4}, {1, 3, 0, 2}));
  check_refused("invert_permutation", {i32({2}, {1, 1})}, {}, "1 appears twice");
  check_refused("invert_permutation", {i32({2}, {0, 2})}, {}, "2 is out of range");
}

TEST_CASE("fill takes its dtype from where the value comes") {
  const Tensor shape = i32({1}, {2});
  check_equal(op("fill", {shape, i64({}, {3})}, {.floats = {9}}), i64({2}, {3, 3}));
  check_equal(op("fill", {shape}, {.ints = {9}, .floats = {1.5}}), f32({2}, {1.5, 1.5}));
  check_equal(op("fill", {i32({0}, {})}, {.ints = {9}}), i32({}, {9}));
  check_refused("fill", {shape}, {}, "the value is missing");
  check_refused("fill", {i32({1}, {-2})}, {.ints = {9}}, "-2");
}

TEST_CASE("zeros_as and ones_as keep the dtype unless given one") {
  for (const DType dtype : numeric_dtypes()) {
    check_equal(op("zeros_like", {tensor(dtype, {2}, {1, 1})}), tensor(dtype, {2}, {0, 0}));
    check_equal(op("ones_as", {f32({2}, {kNan, 5})}, {.dtypes = {dtype}}), tensor(dtype, {2}, {1, 1}));
  }
}

TEST_CASE("eye takes rows, columns and then the batch") {
  check_equal(op("eye", {}, {.ints = {-102, 2}}), f32({2, 2}, {1, 0, 0, 1}));
  check_equal(op("eye", {i32({}, {1}), i64({2}, {2, 2})}, {.floats = {6}}), f64({2, 1, 2}, {1, 0, 1, 0}));
  check_equal(op("eye", {}, {.ints = {3, 0}}), f32({3, 0}, {}));
  check_refused("eye", {}, {.ints = {-99}}, "rows is missing");
  check_refused("eye", {}, {.ints = {-3}}, "-3");
}

TEST_CASE("range takes one to three numbers from inputs or arguments") {
  check_equal(op("range", {}, {.ints = {3}}), i32({3}, {0, 1, 2}));
  check_equal(op("range", {}, {.ints = {10, 0, -3}}), i32({4}, {10, 7, 4, 1}));
  check_equal(op("range", {}, {.floats = {0.5, 2}}), f32({2}, {0.5, 1.5}));
  check_equal(op("range", {}, {.ints = {2}, .dtypes = {kFloat64}}), f64({2}, {0, 1}));
  check_equal(op("range", {i64({}, {1}), i32({}, {6}), f32({}, {2.9})}), i64({3}, {1, 3, 5}));
  check_equal(op("range", {f64({}, {1}), f64({}, {1})}), f64({0}, {}));
  check_refused("range", {}, {.ints = {0, 5, 0}}, "steps of 0 do not lead from 0 to 5");
  check_refused("range", {}, {.ints = {5, 0}}, "do not lead");
  check_refused("range", {}, {.floats = {0, kInf}}, "too long");
  check_refused("range", {}, {}, "the limit is missing");
}

TEST_CASE("range is exact for all of int64") {
  constexpr std::int64_t kMost = std::numeric_limits<std::int64_t>::max();
  const Tensor found = op("range", {}, {.ints = {-kMost, kMost, kMost - 1}, .dtypes = {kInt64}});
  const auto values = found.values<std::int64_t>();
  CHECK(std::vector(values.begin(), values.end()) == std::vector<std::int64_t>{-kMost, -1, kMost - 2});
}

TEST_CASE("shapes_of and size_at read extents") {
  const std::vector<Tensor> shapes = evaluate("shape_n", {counting(kInt8, {2, 3}), f32({}, {1})});
  check_equal(shapes.at(0), i64({2}, {2, 3}));
  check_equal(shapes.at(1), i64({0}, {}));
  check_equal(op("size_at", {counting(kInt8, {2, 3})}, {.ints = {-1}}), i64({}, {3}));
  check_refused("size_at", {counting(kInt8, {2, 3})}, {.ints = {2}}, "axis 2");
}

TEST_CASE("evaluate_reduction_shape drops, keeps or pads") {
  const auto reduced = [](const Tensor& axes, const std::vector<bool>& flags) {
    return op("evaluate_reduction_shape", {i32({3}, {4, 5, 6}), axes}, {.bools = flags});
  };
  check_equal(reduced(i32({2}, {-1, 2}), {}), i64({2}, {4, 5}));
  check_equal(reduced(i32({1}, {1}), {true}), i64({3}, {4, 1, 6}));
  check_equal(reduced(i32({0}, {}), {}), i64({0}, {}));
  check_equal(reduced(i32({0}, {}), {false, true}), i64({2}, {1, 1}));
  check_equal(reduced(i32({2}, {0, 2}), {false, true}), i64({2}, {1, 5}));
  check_equal(reduced(i32({2}, {1, 2}), {false, true}), i64({2}, {4, 1}));
}

TEST_CASE("fill_as takes its value from an input or an argument, and create makes zeros") {
  const Tensor x = counting(kInt16, {2});
  check_equal(op("fill_as", {x, f32({1}, {7})}, {.floats = {8}}), tensor(kInt16, {2}, {7, 7}));
  check_equal(op("fill_like", {x}, {.ints = {9}, .floats = {8}}), tensor(kInt16, {2}, {8, 8}));
  check_equal(op("filllike", {x}, {.ints = {9}}), tensor(kInt16, {2}, {9, 9}));
  check_equal(op("create", {i32({2}, {1, 2})}, {.ints = {'f', 9}}), i32({1, 2}, {0, 0}));
}

TEST_CASE("lin_space includes its stop") {
  check_equal(op("lin_space", {}, {.ints = {3}, .floats = {1, 0}, .dtypes = {kFloat64}}), f64({3}, {1, 0.5, 0}));
  check_equal(op("lin_space", {i32({}, {0}), i32({}, {10}), i32({}, {4})}), i32({4}, {0, 3, 6, 10}));
  check_equal(op("lin_space", {}, {.ints = {1}, .floats = {2, 5}}), f32({1}, {2}));
  check_refused("lin_space", {}, {.ints = {-1}, .floats = {2, 5}}, "must not be negative");
}

TEST_CASE("meshgrid swaps its first two axes unless told not to") {
  const std::vector<Tensor> lines{i32({2}, {1, 2}), f32({1, 3}, {7, 8, 9})};
  check_equal(evaluate("meshgrid", lines).at(0), i32({3, 2}, {1, 2, 1, 2, 1, 2}));
  check_equal(evaluate("meshgrid", lines).at(1), i32({3, 2}, {7, 7, 8, 8, 9, 9}));
  check_equal(evaluate("meshgrid", lines, {.ints = {0}}).at(1), i32({2, 3}, {7, 8, 9, 7, 8, 9}));
}

TEST_CASE("broadcastgradientargs lists the axes to sum each gradient over") {
  const auto check_axes = [](const Tensor& a, const Tensor& b, const Tensor& for_a, const Tensor& for_b) {
    const std::vector<Tensor> axes = evaluate("broadcastgradientargs", {a, b});
    REQUIRE(axes.size() == 2);
    check_equal(axes[0], for_a);
    check_equal(axes[1], for_b);
  };
  check_axes(i32({3}, {2, 1, 4}), i32({2}, {3, 1}), i32({1}, {1}), i32({2}, {0, 2}));
  check_axes(i64({2}, {1, 3}), i64({0}, {}), i64({1}, {0}), i64({2}, {0, 1}));
  check_axes(i32({2}, {1, 3}), i32({2}, {1, 3}), i32({0}, {}), i32({0}, {}));
  check_refused("broadcastgradientargs", {i32({1}, {2}), i32({1}, {3})}, {}, "broadcast");
  check_refused("broadcastgradientargs", {i32({1}, {-2}), i32({1}, {1})}, {}, "negative");
  check_refused("broadcastgradientargs", {f32({1}, {2}), i32({1}, {1})}, {}, "vector of integers");
}

TEST_CASE("square and Floor keep the dtype") {
  check_equal(op("square", {i32({2}, {-3, 4})}), i32({2}, {9, 16}));
  check_equal(op("Floor", {f64({3}, {-0.5, 1.5, 2})}), f64({3}, {-1, 1, 2}));
  check_equal(op("floor", {i32({}, {-7})}), i32({}, {-7}));
}

TEST_CASE("each to_ op casts to the dtype in its name") {
  using enum DType;
  const Tensor x = tensor(kInt8, {2}, {0, 5});
  const std::vector<std::pair<std::string, DType>> targets{
      {"to_float16", kFloat16}, {"to_float32", kFloat32}, {"to_double", kFloat64}, {"to_int32", kInt32},
      {"to_int64", kInt64},     {"to_uint32", kUInt32},   {"to_uint64", kUInt64}};
  for (const auto& [name, dtype] : targets) check_equal(op(name, {x}), tensor(dtype, {2}, {0, 5}));
}

}  // namespace flatrun::test
