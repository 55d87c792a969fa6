#include <algorithm>
#include <cmath>
#include <numbers>

#include "graph/tensor/shape.h"
#include "tests/support/tensors.h"

namespace flatrun::test {
namespace {

using Row = std::vector<double>;

// Checks the op on a row of pixels, and on the same as a column.
void check_line(const std::string& name, const Row& pixels, const OpArguments& arguments, const Row& expected,
                Place place = Place::current()) {
  const Int from = std::ssize(pixels);
  const Int to = std::ssize(expected);
  check_close(op(name, {f32({1, from, 1}, pixels), Tensor::of<Int>({2}, {1, to})}, arguments),
              f32({1, to, 1}, expected), 1e-5, place);
  check_close(op(name, {f32({1, from, 1, 1}, pixels), Tensor::of<Int>({2}, {to, 1})}, arguments),
              f32({1, to, 1, 1}, expected), 1e-5, place);
}

double filter_weight(Int method, double d) {
  const auto sinc = [](double x) { return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x); };
  const double cube = d * d * d;
  if (method == 0) return std::max(1 - d, 0.0);
  if (method == 4) return d < 1.5 ? std::exp(-2 * d * d) : 0;
  if (method == 5) return d < 3 ? sinc(d) * sinc(d / 3) : 0;
  if (method == 6) return d < 5 ? sinc(d) * sinc(d / 5) : 0;
  if (d >= 2) return 0;
  if (method == 2) return d < 1 ? 1.5 * cube - 2.5 * d * d + 1 : -0.5 * cube + 2.5 * d * d - 4 * d + 2;
  return d < 1 ? (21 * cube - 36 * d * d + 16) / 18 : (-7 * cube + 36 * d * d - 60 * d + 32) / 18;
}

}  // namespace

TEST_CASE("bilinear and nearest resizing in each alignment") {
  const OpArguments corners{.bools = {true}};
  const OpArguments half_pixel{.bools = {false, true}};
  check_line("resize_bilinear", {0, 12}, {}, {0, 6, 12, 12});
  check_line("resize_bilinear", {0, 12}, corners, {0, 4, 8, 12});
  check_line("resize_bilinear", {0, 12}, half_pixel, {0, 3, 9, 12});
  check_line("resize_nearest_neighbor", {1, 2, 3, 4}, {}, {1, 2, 3});
  check_line("resize_nearest_neighbor", {1, 2, 3, 4}, corners, {1, 3, 4});
  check_line("resize_nearest_neighbor", {1, 2, 3, 4}, half_pixel, {2, 4});
}

TEST_CASE("bicubic resizing continues the edge, or with half pixels leaves out what lies beyond it") {
  check_line("resize_bicubic", {0, 32}, {}, {0, 16, 32, 35});
  check_line("resize_bicubic", {0, 32}, {.bools = {false, true}}, {-48.0 / 17, 232.0 / 35, 888.0 / 35, 592.0 / 17});
}

TEST_CASE("resize_area averages what each cell covers") {
  check_line("resize_area", {3, 6, 12}, {}, {4, 10});
  check_line("resize_area", {3, 6}, {}, {3, 4.5, 6});
  check_line("resize_area", {3}, {.bools = {true}}, {3, 3});
  check_line("resize_images", {3, 6, 12}, {{3}}, {4, 10});
  check_line("image_resize", {3, 6, 12}, {{3}}, {4, 10});
}

TEST_CASE("image_resize widens each filter against aliasing") {
  const Row pixels = numbers(Random(1).f32({13}));
  for (const Int method : {0, 2, 4, 5, 6, 7}) {
    for (const Int count : {4, 17}) {
      CAPTURE(method, count);
      const double scale = 13.0 / count;
      Row expected;
      for (Int i = 0; i < count; ++i) {
        double sum = 0;
        double weights = 0;
        for (Int j = 0; j < 13; ++j) {
          const double weight = filter_weight(method, std::abs(j + 0.5 - (i + 0.5) * scale) / std::max(scale, 1.0));
          sum += weight * pixels[j];
          weights += weight;
        }
        expected.push_back(sum / weights);
      }
      check_line("image_resize", pixels, {.ints = {method}, .bools = {false, true}}, expected);
    }
  }
}

TEST_CASE("the dtype and the size of a resized image") {
  const Tensor x = i32({1, 2, 1}, {1, 2});
  check_equal(op("resize_nearest_neighbor", {x}, {{1, 4}}), i32({1, 4, 1}, {1, 1, 2, 2}));
  check_equal(op("resize_bilinear", {x}, {{1, 4}}), f32({1, 4, 1}, {1, 1.5, 2, 2}));
  check_equal(op("resize_bilinear", {x.to(DType::kFloat64)}, {{1, 4}}), f64({1, 4, 1}, {1, 1.5, 2, 2}));
  const Row doubled{1, 1, 2, 2, 1, 1, 2, 2};
  check_equal(op("resize_images", {x}, {.ints = {2, 9, 1}, .bools = {false, true}}), f32({2, 4, 1}, doubled));
  check_equal(op("resize_images", {x, i32({2}, {2, 4}), i32({}, {1})}), f32({2, 4, 1}, doubled));
  check_equal(op("image_resize", {x, i32({2}, {2, 9})}, {.ints = {1}, .bools = {true}}), i32({2, 4, 1}, doubled));
  check_refused("resize_bilinear", {x}, {{0, 4}}, "above 0");
  check_refused("resize_bilinear", {x}, {.ints = {1, 4}, .bools = {true, true}}, "cannot both");
  check_refused("resize_area", {f32({0, 2, 1}, {})}, {{1, 4}}, "has no pixels");
  check_refused("resize_images", {x}, {{1, 4, 4}}, "the method");
  check_refused("image_resize", {x, i32({2}, {1, 4})}, {{8}}, "the method");
}

}  // namespace flatrun::test
