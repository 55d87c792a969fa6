#include "graph/tensor/shape.h"
#include "tests/support/gradients.h"

namespace flatrun::test {

TEST_CASE("im2col lays each tap out as an image") {
  const Tensor x = f32({1, 1, 2, 3}, {1, 2, 3, 4, 5, 6});
  check_equal(op("im2col", {x}, {{2, 2, 1, 2, 0, 1, 1, 1, 0}, {-1}}),
              f32({1, 1, 2, 2, 1, 2}, {-1, 2, 1, 3, -1, 5, 4, 6}));
  // SAME does not move the windows.
  check_equal(op("im2col", {x}, {{1, 3, 2, 1, 0, 0, 1, 1, 1}}), f32({1, 1, 1, 3, 1, 3}, {1, 2, 3, 2, 3, 0, 3, 0, 0}));
  for (const Int same : {0, 1}) {
    check_gradients("im2col", {Random(1).f64({2, 2, 5, 4})}, {{3, 2, 2, 2, 1, 0, 1, 2, same}});
  }
}

TEST_CASE("col2im adds the taps up, and drops those outside") {
  const Tensor columns = i32({1, 1, 1, 2, 1, 3}, {1, 2, 3, 10, 20, 30});
  check_equal(op("col2im", {columns}, {{1, 1, 0, 0, 1, 5, 1, 1, 0}}), i32({1, 1, 1, 5}, {1, 12, 23, 30, 0}));
  check_equal(op("col2im", {columns}, {{1, 2, 0, 1, 1, 4, 1, 2, 0}}), i32({1, 1, 1, 4}, {0, 12, 0, 23}));
  check_refused("col2im", {columns}, {{1, 0, 0, 0, 1, 5, 1, 1, 0}}, "strides");
}

TEST_CASE("extract_image_patches puts each window into the channels") {
  const Tensor x = i32({1, 1, 3, 2}, {1, 2, 3, 4, 5, 6});
  check_equal(op("extract_image_patches", {x}, {{1, 2, 1, 1, 1, 2, 0}}), i32({1, 1, 1, 4}, {1, 2, 5, 6}));
  check_equal(op("extract_image_patches", {x}, {{1, 5, 1, 3, 1, 1, 1}}),
              i32({1, 1, 1, 10}, {0, 0, 1, 2, 3, 4, 5, 6, 0, 0}));
}

TEST_CASE("dilation2d takes the largest sum of a cell and its tap") {
  const Tensor x = f32({1, 1, 4, 1}, {-1, -5, -2, -9});
  const Tensor weights = f32({1, 2, 1}, {0, 2});
  check_equal(op("dilation2d", {x, weights}, {{1, 1, 1, 1, 1, 1, 1, 1, 1}}), f32({1, 1, 4, 1}, {-1, 0, -2, -9}));
  check_equal(op("dilation2d", {x, weights, i32({4}, {1, 1, 2, 1}), i32({4}, {1, 1, 1, 1})}, {{0}}),
              f32({1, 1, 2, 1}, {0, -5}));
  check_refused("dilation2d", {x, f32({1, 1, 2}, {0, 2})}, {{1, 1, 1, 1, 1, 1, 1, 1, 1}}, "as many channels");
}

TEST_CASE("upsampling repeats each cell") {
  const Tensor x = i32({1, 1, 2, 2}, {1, 2, 3, 4});
  check_equal(op("upsampling2d", {x}, {{1, 2}}), i32({1, 1, 4, 2}, {1, 2, 1, 2, 3, 4, 3, 4}));
  check_equal(op("upsampling", {x}, {{1, 2, 1}}), i32({1, 1, 2, 4}, {1, 1, 2, 2, 3, 3, 4, 4}));
  check_equal(op("upsampling3d", {f32({1, 1, 1, 2, 1}, {1, 2})}, {{2, 1, 1}}), f32({1, 2, 1, 2, 1}, {1, 2, 1, 2}));
  check_refused("upsampling2d", {x}, {{0, 2}}, "above 0");
  check_refused("upsampling2d_bp", {x, counting(DType::kInt32, {1, 1, 3, 2})}, {}, "each spatial dimension a multiple");
}

TEST_CASE("upsampling has the right gradient") {
  for (const Int layout : {0, 1}) {
    for (const Ints& factors : {Ints{2, 3}, Ints{3, 1, 2}}) {
      const std::string name = factors.size() == 2 ? "upsampling2d" : "upsampling3d";
      check_gradients(
          [&](const Tensors& x) { return evaluate(name, x, {join(factors, {layout})}); },
          [&](const Tensors& x, const Tensors& g) { return evaluate(name + "_bp", {x[0], g[0]}, {{layout}}); },
          {Random(2).f64(Shape(factors.size() + 2, 2))});
    }
  }
}

}  // namespace flatrun::test
