// Max and average pooling themselves are compared with a naive version in convolution_test.cc.
#include <cmath>
#include <numbers>

#include "graph/tensor/shape.h"
#include "tests/support/gradients.h"

namespace flatrun::test {

TEST_CASE("poolings have the right gradients") {
  Random random(1);
  for (const Int same : {0, 1}) {
    for (const Int channels_last : {0, 1}) {
      const auto flat = [&](Int extra) {
        return OpArguments{{3, 2, 2, 1, 1, 0, 1, 2, same, extra, channels_last}, {0}};
      };
      const auto deep = [&](Int extra) {
        return OpArguments{{2, 1, 2, 1, 2, 2, 1, 0, 0, 1, 1, 1, same, extra, channels_last}};
      };
      const Tensor image = random.f64({2, 3, 4, 3});
      const Tensor volume = random.f64({1, 2, 3, 3, 2});
      check_gradients("maxpool2d", {image}, flat(0));
      check_gradients("maxpool3dnew", {volume}, deep(0));
      for (const Int extra : {0, 1, 2}) {
        check_gradients("avgpool2d", {image}, flat(extra));
        check_gradients("avgpool3dnew", {volume}, deep(extra));
        check_gradients("pnormpool2d", {image}, flat(extra + 1));
      }
    }
  }
}

TEST_CASE("pnormpool2d_bp gives 0 for a window of zeros") {
  for (const Int p : {1, 2, 3}) {
    check_gradients("pnormpool2d", {f64({1, 1, 1, 4}, {0, 0, 3, -4})}, {{1, 2, 1, 1, 0, 0, 1, 1, 0, p}, {0}});
  }
}

TEST_CASE("maxpool2d_bp feeds the first of equal maxima, and no cell for a window of padding") {
  const Tensor x = f32({1, 1, 1, 3}, {kNan, 5, 5});
  check_equal(op("maxpool2d_bp", {x, f32({1, 1, 1, 6}, {1, 2, 4, 8, 16, 32})}, {{1, 2, 1, 1, 0, 2, 1, 1, 0, 0}}),
              f32({1, 1, 1, 3}, {2, 12, 16}));
  check_refused("maxpool2d_bp", {x, counting(DType::kFloat32, {1, 2, 1, 2})}, {{1, 2, 1, 1, 0, 0, 1, 1, 0, 0}},
                "the batch and the channels");
}

TEST_CASE("pnormpool2d gives the norm of each window") {
  const Tensor x = f32({1, 1, 1, 3}, {3, -4, 3});
  check_close(op("pnormpool2d", {x}, {{1, 2, 1, 1, 0, 0, 1, 1, 1, 2}}), f32({1, 1, 1, 3}, {5, 5, 3}));
  check_close(op("pnormpool", {x}, {{1, 3, 1, 1, 0, 0, 1, 1, 0, 3}}), f32({1, 1, 1, 1}, {std::cbrt(118)}));
  check_refused("pnormpool2d", {x}, {{1, 2, 1, 1, 0, 0, 1, 1, 0, 0}}, "p must be above 0");
}

TEST_CASE("lrn divides by the squares of the neighbouring channels") {
  const Tensor x = f32({1, 1, 2, 3}, {1, 2, 3, 0, 0, 1});
  check_close(op("lrn", {x}, {{1}, {1, 2, 1}}), f32({1, 1, 2, 3}, {1.0 / 11, 2.0 / 29, 3.0 / 27, 0, 0, 1.0 / 3}));
  check_close(op("lrn", {x}, {{INT32_MAX}, {2, 1, 0.5}}),
              f32({1, 1, 2, 3}, {0.25, 0.5, 0.75, 0, 0, std::numbers::inv_sqrt3}));
  check_refused("lrn", {x}, {{-1}, {1, 1, 1}}, "must not be negative");
  check_gradients("lrn", {Random(2).f64({2, 1, 2, 6})}, {{2}, {0.5, 2, 0.75}});
}

TEST_CASE("ismax marks the first maximum") {
  const Tensor x = i32({2, 1, 3}, {1, 7, 7, 9, 7, 0});
  check_equal(op("ismax", {x}), i32({2, 1, 3}, {0, 0, 0, 1, 0, 0}));
  check_equal(op("ismax", {x}, {{-1}}), i32({2, 1, 3}, {0, 1, 0, 1, 0, 0}));
  check_equal(op("IsMax", {x}, {{0, 1}}), i32({2, 1, 3}, {0, 1, 1, 1, 0, 0}));
  check_equal(op("ismax", {f32({1, 2}, {1, 2})}, {{0, 1}}), f32({1, 2}, {1, 1}));
  check_equal(op("ismax", {f32({}, {-3})}, {{0}}), f32({}, {1}));
}

TEST_CASE("a dilated window may be far wider than the image") {
  const Tensor x = f32({1, 1, 1, 5}, {1, 5, 3, 2, 4});
  check_equal(op("maxpool2d", {x}, {.ints = {1, INT32_MAX, 1, 1, 0, 0, 1, 2, 1}}), f32({1, 1, 1, 5}, {4, 5, 4, 5, 4}));
}

}  // namespace flatrun::test
