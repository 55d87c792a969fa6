import numpy as np

from tests.ops.onnx.case import HUGE, INF, NAN, Case, f32, i64, uniform

IMAGES = uniform(2, 3, 6, 7)
REGIONS = f32([[0.3, 1, 5.2, 4.4], [-3, -2, 9, 12], [2, 2, 2.2, 2], [4, 3, 1, 1]])
WHICH = i64([1, 0, 0, 1])
COUNTING = np.arange(12, dtype=np.float32).reshape(1, 1, 3, 4)
# The first two overlap by exactly a half.
BOXES = f32([[[0, 0, 1, 2], [1, 1, 0, 0], [5, 5, 6, 6]]])
SCORES = f32([[[0.9, 0.9, 0.1]]])


def aligned(**options):
    return Case("RoiAlign", IMAGES, REGIONS, WHICH, output_height=2, output_width=3, **options)


def kept(*boxes):
    return i64([[0, 0, box] for box in boxes]).reshape(-1, 3)


CASES = [
    aligned(),
    aligned(sampling_ratio=2, spatial_scale=0.5),
    aligned(mode="max"),
    aligned(coordinate_transformation_mode="output_half_pixel"),
    # Before opset 16, a region is not moved by half a cell.
    Case("RoiAlign", COUNTING, f32([[0, 0, 2, 2]]), i64([0]), opset=10, expect=f32([[[[5]]]])),
    Case("RoiAlign", COUNTING, f32([[NAN, 0, 2, 2]]), i64([0]), sampling_ratio=1, expect=f32([[[[0]]]])),
    Case("RoiAlign", IMAGES, uniform(0, 4), i64([]), expect=uniform(0, 3, 1, 1)),
    Case("RoiAlign", COUNTING, f32([[0, 0, INF, 2]]), i64([0]), error="its bins are inf pixels long"),
    Case("RoiAlign", COUNTING, f32([[0, 0, 2, 2]]), i64([1]), error="index 1"),
    Case("RoiAlign", COUNTING, f32([[0, 0, 2, 2]]), i64([0]), output_width=0, error="above 0, found 1 x 0"),
    Case("RoiAlign", IMAGES, REGIONS, WHICH[:3], error="the regions"),
    aligned(mode="sum", error="avg or max, found 'sum'"),
    Case(
        "MaxRoiPool",
        COUNTING,
        f32([[0, 0, 0, 4, 2], [0, 6, 4, 12, 4]]),
        pooled_shape=[1, 2],
        spatial_scale=0.5,
        expect=f32([[[[5, 6]]], [[[11, 0]]]]),
    ),
    Case("MaxRoiPool", COUNTING, f32([[0, NAN, 0, INF, 1e30]]), pooled_shape=[1, 1], expect=f32([[[[0]]]])),
    Case("MaxRoiPool", COUNTING, f32([[0, 0, 1, 1]]), pooled_shape=[1, 1], error="must have shape [n, 5]"),
    Case("NonMaxSuppression", uniform(2, 40, 4, low=0), uniform(2, 3, 40), i64([9]), f32([0.2]), f32([-1])),
    Case(
        "NonMaxSuppression",
        uniform(1, 30, 4, low=0),
        uniform(1, 2, 30),
        i64([HUGE]),
        f32([0.3]),
        f32([0]),
        center_point_box=1,
    ),
    Case("NonMaxSuppression", BOXES, SCORES, i64(3), f32(0.5), expect=kept(0, 1, 2)),
    Case("NonMaxSuppression", BOXES, SCORES, i64(3), f32(0.49), expect=kept(0, 2)),
    Case("NonMaxSuppression", BOXES, SCORES, i64(3), None, f32(0.1), expect=kept(0)),
    Case("NonMaxSuppression", BOXES, f32([[[NAN, -INF, 1]]]), i64(3), expect=kept(2, 1)),
    Case("NonMaxSuppression", BOXES, SCORES, expect=kept()),
    Case("NonMaxSuppression", uniform(1, 0, 4), uniform(1, 2, 0), i64(3), expect=kept()),
    Case("NonMaxSuppression", BOXES, SCORES, i64(3), f32(1.5), error="from 0 to 1"),
    Case("NonMaxSuppression", BOXES[:, :2], SCORES, i64(3), error="the boxes"),
]
