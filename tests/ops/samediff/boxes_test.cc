#include "tests/support/tensors.h"

namespace flatrun::test {

TEST_CASE("crop_and_resize samples each box in its own image") {
  const Tensor images = f32({2, 2, 2, 1}, {0, 4, 8, 12, 100, 104, 108, 112});
  const Tensor boxes = f32({2, 4}, {0, 1, 0.5, 0, 1, 0.5, 1, 1.5});
  const Tensor which = i32({2}, {1, 0});
  const Tensor size = i32({2}, {1, 3});
  check_equal(op("crop_and_resize", {images, boxes, which, size}, {.floats = {-1}}),
              f32({2, 1, 3, 1}, {106, 104, 102, 10, 12, -1}));
  check_equal(op("crop_and_resize", {images.to(DType::kInt32), boxes, which, size}),
              i32({2, 1, 3, 1}, {106, 104, 102, 10, 12, 0}));
  check_equal(op("crop_and_resize", {images, boxes, which, size}, {{1}}),
              f32({2, 1, 3, 1}, {104, 104, 100, 12, 12, 0}));
  check_refused("crop_and_resize", {images, boxes, i32({2}, {0, 2}), size}, {}, "index 2");
  check_refused("crop_and_resize", {images, boxes, which, i32({2}, {0, 3})}, {}, "above 0");
}

TEST_CASE("draw_bounding_boxes draws in order, clips, and skips inverted boxes") {
  const Tensor images = f32({1, 3, 5, 1}, std::vector<double>(15, 0));
  const Tensor boxes = f32({1, 3, 4}, {0, 0, 1, 0.5, 1, 1, 0, 0, 0.5, 0.5, 9, 9});
  check_equal(op("draw_bounding_boxes", {images, boxes, f32({3, 2}, {1, 9, 2, 9, 3, 9})}),
              f32({1, 3, 5, 1}, {1, 1, 1, 0, 0, 1, 0, 3, 3, 3, 1, 1, 3, 0, 0}));
  const Tensor pixel = f32({1, 1, 1, 3}, {7, 7, 7});
  check_equal(op("draw_bounding_boxes", {pixel, f32({1, 2, 4}, std::vector<double>(8, 0)), f32({0, 3}, {})}),
              f32({1, 1, 1, 3}, {0, 0, 1}));
  check_equal(op("draw_bounding_boxes", {pixel, f32({1, 0, 4}, {}), f32({1, 3}, {1, 2, 3})}), pixel);
  check_refused("draw_bounding_boxes", {pixel, boxes, f32({1, 2}, {1, 2})}, {}, "do not have 3 channels");
}

TEST_CASE("the versions of non_max_suppression differ at their thresholds, and give only the boxes that they keep") {
  // The first two overlap by exactly a half, and the last has no area.
  const Tensor boxes = f32({4, 4}, {0, 0, 1, 2, 1, 1, 0, 0, 5, 5, 6, 6, 0, 0, 0, 0});
  const Tensor scores = f32({4}, {0.5, 0.75, 0.25, 1});
  check_equal(op("non_max_suppression", {boxes, scores}, {{9}, {0.5, 0.25}}), i32({4}, {3, 1, 0, 2}));
  check_equal(op("non_max_suppression_v3", {boxes, scores}, {{9}, {0.5, 0.25}}), i32({2}, {3, 1}));
  check_equal(op("non_max_suppression", {boxes, scores, i32({}, {9}), f32({}, {0.4})}), i32({3}, {3, 1, 2}));
  check_equal(op("non_max_suppression_v3", {boxes, scores, i32({}, {1})}), i32({1}, {3}));
  check_refused("non_max_suppression", {boxes, scores}, {{-1}}, "must not be negative");
  check_refused("non_max_suppression", {boxes, scores}, {{1}, {2}}, "from 0 to 1");
  check_refused("non_max_suppression_v3", {boxes, f32({1}, {1})}, {{1}}, "the boxes");
}

TEST_CASE("non_max_suppression_overlaps reads a candidate's row, and keeps a box once") {
  const Tensor scores = f32({3}, {3, 2, 1});
  check_equal(op("non_max_suppression_overlaps", {f32({3, 3}, {1, 1, 0, 0, 1, 0, 0, 0.5, 1}), scores}, {{5}}),
              i32({2}, {0, 1}));
  check_equal(op("non_max_suppression_overlaps", {f32({3, 3}, {1, 0, 0, 0, 0, 0, 0, 0, 1}), scores}, {{4}}),
              i32({3}, {0, 1, 2}));
}

}  // namespace flatrun::test
