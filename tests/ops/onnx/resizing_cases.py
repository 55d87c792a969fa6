import math
from fractions import Fraction

import numpy as np

from tests.ops.onnx.case import HUGE, INF, NAN, Case, bools, f32, i64, uniform

IMAGE = uniform(1, 2, 4, 5)
ROW = f32([10, 20, 40, 80, 160])
NONE = f32([])


def to_sizes(x, sizes, **options):
    return Case("Resize", x, None, None, i64(sizes), **options)


def by_scales(x, scales, **options):
    return Case("Resize", x, None, f32(scales), **options)


def cropped(roi, size, **options):
    options = {"mode": "linear", "coordinate_transformation_mode": "tf_crop_and_resize", **options}
    return Case("Resize", ROW, f32(roi), None, i64([size]), **options)


def nearest(extent, scale, coordinates, rounding, given):
    """Against exact fractions, which tell when a position is on a cell or halfway between two."""
    half = Fraction(1, 2)
    shift = 0 if coordinates == "asymmetric" else half
    pick = {
        "floor": math.floor,
        "ceil": math.ceil,
        "round_prefer_floor": lambda position: math.ceil(position - half),
        "round_prefer_ceil": lambda position: math.floor(position + half),
    }[rounding]
    cells = [pick((i + shift) / scale - shift) for i in range(int(extent * scale))]
    x = np.arange(extent, dtype=np.float32)
    options = {"coordinate_transformation_mode": coordinates, "nearest_mode": rounding}
    make, argument = (to_sizes, extent * scale) if given == "sizes" else (by_scales, scale)
    return make(x, [float(argument)], expect=x[np.clip(cells, 0, extent - 1)], **options)


CASES = [
    *(
        nearest(extent, Fraction(scale), coordinates, rounding, given)
        for extent, scale, given in [(14, "19/14", "sizes"), (22, "26/22", "sizes"), (75, "1.1", "scales")]
        for coordinates in ["half_pixel", "asymmetric"]
        for rounding in ["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"]
    ),
    *(
        to_sizes(IMAGE, [1, 2, 7, 3], mode=mode, coordinate_transformation_mode=coordinates)
        for mode in ["linear", "cubic"]
        for coordinates in ["half_pixel", "align_corners", "asymmetric"]
    ),
    *(
        by_scales(ROW, [2], nearest_mode=rounding, coordinate_transformation_mode="asymmetric")
        for rounding in ["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"]
    ),
    by_scales(IMAGE, [1, 1, 1.7, 0.7], mode="linear", coordinate_transformation_mode="half_pixel_symmetric"),
    by_scales(IMAGE, [1, 1, 0.5, 1.5], mode="cubic", cubic_coeff_a=-0.5, exclude_outside=1),
    by_scales(IMAGE, [1, 1, 0.3, 2], mode="linear", antialias=1),
    by_scales(IMAGE, [1, 1, 0.6, 0.5], mode="cubic", antialias=1, exclude_outside=1),
    by_scales(IMAGE, [2, 1.5, 1, 2], mode="linear"),
    by_scales(IMAGE.astype(np.float64), [1, 1, 1.5, 3], mode="cubic"),
    by_scales(IMAGE.astype(np.float16), [1, 1, 2, 2], mode="linear"),
    by_scales(IMAGE, [2, 3], axes=[3, -2], expect=IMAGE.repeat(2, 3).repeat(3, 2)),
    by_scales(bools(2, 3), [2, 2], expect=bools(2, 3).repeat(2, 0).repeat(2, 1)),
    by_scales(f32([INF, NAN]), [1], mode="cubic", expect=f32([INF, NAN])),
    by_scales(np.zeros(10, np.float32), [0.7], expect=np.zeros(7, np.float32)),
    by_scales(IMAGE, [1, 1, 1e-30, 1], mode="linear", antialias=1, expect=uniform(1, 2, 0, 5)),
    # Integers are rounded, and saturate where the cubic overshoots.
    by_scales(np.uint8([0, 0, 255, 255]), [2], mode="cubic", expect=np.uint8([0, 0, 0, 58, 197, 255, 255, 255])),
    # The corners stay aligned when the extent is rounded down.
    by_scales(ROW, [0.5], mode="linear", coordinate_transformation_mode="align_corners", expect=f32([10, 160])),
    to_sizes(ROW, [1], mode="cubic", coordinate_transformation_mode="pytorch_half_pixel", expect=f32([10])),
    to_sizes(IMAGE, [7, 7], axes=[2, 3], mode="linear", keep_aspect_ratio_policy="not_larger"),
    to_sizes(IMAGE, [3, 7], axes=[2, 3], mode="linear", keep_aspect_ratio_policy="not_smaller"),
    cropped([0.25, 0.75], 3, expect=f32([20, 40, 80])),
    cropped([0.25, 1], 1, expect=f32([60])),
    cropped([1.25, 0.25], 5, extrapolation_value=-1.0, expect=f32([-1, 160, 80, 40, 20])),
    Case("Resize", IMAGE, NONE, NONE, i64([1, 2, 8, 5]), opset=11, expect=IMAGE.repeat(2, 2)),
    Case(
        "Resize",
        ROW,
        NONE,
        f32([0.4]),
        opset=11,
        coordinate_transformation_mode="tf_half_pixel_for_nn",
        expect=f32([20, 160]),
    ),
    Case("Resize", ROW, f32([0.6]), opset=10, expect=f32([10, 40, 160])),
    Case("Resize", ROW[:2], f32([2]), opset=10, mode="linear", expect=f32([10, 15, 20, 20])),
    Case("Upsample", ROW[:2], opset=7, scales=[2.5], expect=f32([10, 10, 10, 20, 20])),
    Case("Upsample", ROW[:2], f32([2]), opset=9, mode="linear", expect=f32([10, 15, 20, 20])),
    Case("Upsample", ROW, opset=7, error="'scales' is missing"),
    Case("Resize", ROW, error="either scales or sizes"),
    Case("Resize", ROW, None, f32([2]), i64([10]), error="either scales or sizes"),
    *(by_scales(ROW, [scale], error="cannot be scaled by") for scale in [0, NAN, INF]),
    by_scales(IMAGE, [2, 2], error="expected 4 scales"),
    by_scales(IMAGE, [2, 2], axes=[3, -1], error="repeat"),
    by_scales(ROW, [2], mode="area", error="or cubic, found 'area'"),
    by_scales(ROW, [2], nearest_mode="up", error="or ceil, found 'up'"),
    by_scales(ROW, [2], coordinate_transformation_mode="edge", error="unknown coordinate_transformation_mode 'edge'"),
    to_sizes(ROW, [-1], error="-1"),
    to_sizes(ROW, [HUGE], error="too large"),
    to_sizes(NONE, [2], error="nothing to interpolate"),
    to_sizes(ROW, [2], keep_aspect_ratio_policy="fit", error="or not_smaller, found 'fit'"),
    cropped([0.5], 2, error="the roi must have 2 entries"),
    Case("CenterCropPad", IMAGE, i64([2, 1, 7, 2])),
    Case("CenterCropPad", IMAGE, i64([8, 1]), axes=[-1, 2]),
    Case("CenterCropPad", IMAGE, i64([2, 2]), error="expected 4 sizes"),
    Case("CenterCropPad", ROW, i64([-2]), error="-2"),
]
