#include "tests/support/tensors.h"

namespace flatrun::test {

TEST_CASE("hue, saturation and value of the colours around the wheel") {
  const Tensor rgb = f32({8, 3}, {4, 2, 0, 2, 4, 0, 0, 4, 2, 0, 2, 4, 3, 2, 4, 4, 2, 3, 5, 5, 5, 0, 0, 0});
  const Tensor hsv = f32({8, 3}, {1.0 / 12, 1,   4, 3.0 / 12,  1,   4, 5.0 / 12, 1, 4, 7.0 / 12, 1, 4,
                                  9.0 / 12, 0.5, 4, 11.0 / 12, 0.5, 4, 0,        0, 5, 0,        0, 0});
  check_close(op("rgb_to_hsv", {rgb}), hsv);
  check_close(op("hsv_to_rgb", {hsv}), rgb);
  check_close(op("hsv_to_rgb", {f64({3, 1}, {-0.5, 1, 1})}, {{0}}), f64({3, 1}, {1, 0, 9}));
  check_refused("rgb_to_hsv", {rgb}, {{0}}, "must have 3 channels");
  check_refused("rgb_to_hsv", {i32({3}, {1, 2, 3})}, {}, "float");
}

TEST_CASE("luma and chroma are mixtures that can be undone") {
  const Tensor red = f32({3}, {1, 0, 0});
  check_close(op("rgb_to_yuv", {red}), f32({3}, {0.299, -0.147141, 0.614975}));
  check_close(op("rgb_to_yiq", {red}), f32({3}, {0.299, 0.595901, 0.2115}));
  const Tensor x = Random(1).f64({2, 3, 4});
  check_close(op("yuv_to_rgb", {op("rgb_to_yuv", {x}, {{1}})}, {{1}}), x);
  // The two YIQ matrices are inverses only to four places.
  check_close(op("yiq_to_rgb", {op("rgb_to_yiq", {x}, {{-2}})}, {{-2}}), x, 1e-4);
  check_equal(op("rgb_to_grs", {tensor(DType::kUInt8, {2, 3}, {200, 0, 0, 10, 100, 250})}),
              tensor(DType::kUInt8, {2, 1}, {59, 90}));
}

TEST_CASE("adjusting the hue turns the wheel, and the saturation stays within it") {
  const Tensor x = f32({1, 1, 3}, {4, 2, 2});
  check_close(op("adjust_hue", {x}, {.floats = {-1.0 / 3}}), f32({1, 1, 3}, {2, 2, 4}));
  check_close(op("adjust_hue", {x, f64({}, {0.5})}), f32({1, 1, 3}, {2, 4, 4}));
  check_close(op("adjust_saturation", {x}, {.floats = {0.5}}), f32({1, 1, 3}, {4, 3, 3}));
  check_close(op("adjust_saturation", {x, f32({1}, {9})}), f32({1, 1, 3}, {4, 0, 0}));
  check_refused("adjust_hue", {x, f32({2}, {0, 0})}, {}, "one number");
}

TEST_CASE("contrast is relative to the mean of the batch, or in version 2 to that of each image") {
  const Tensor x = f32({2, 1, 2, 1}, {0, 2, 4, 6});
  check_equal(op("adjust_contrast", {x}, {.floats = {2}}), f32({2, 1, 2, 1}, {-3, 1, 5, 9}));
  check_equal(op("adjust_contrast_v2", {x, f32({}, {2})}), f32({2, 1, 2, 1}, {-1, 3, 3, 7}));
}

}  // namespace flatrun::test
