from tests.ops.onnx.case import INF, NAN, Case, f32, i32, i64, uniform

IMAGE = uniform(2, 4, 4, 5)
GRID = uniform(2, 3, 2, 2, low=-3, high=3)
WEIGHTS = uniform(6, 2, 2, 3)


def on_row(cells, positions, **options):
    return Case("GridSample", cells[None, None], f32(positions)[None, :, None], **options)


CASES = [
    *(
        Case("GridSample", IMAGE, GRID, mode=mode, padding_mode=padding, align_corners=corners)
        for mode, padding, corners in [
            ("linear", "zeros", 0),
            ("linear", "border", 1),
            ("linear", "reflection", 1),
            ("nearest", "zeros", 1),
            ("nearest", "reflection", 0),
            ("cubic", "zeros", 1),
            ("cubic", "reflection", 0),
        ]
    ),
    Case("GridSample", IMAGE, GRID / 3, mode="cubic", padding_mode="border"),
    Case("GridSample", uniform(1, 2, 3, 2, 4), uniform(1, 2, 2, 2, 3, low=-1, high=1), mode="cubic"),
    Case(
        "GridSample",
        f32([[[[1, 3]]]]),
        f32([[[[0, 0]]]]),
        opset=16,
        mode="bilinear",
        expect=f32([[[[2]]]]),
    ),
    # What lies outside is 0, whatever the edge holds.
    on_row(f32([NAN, 4, INF]), [-9, 1e30, 3], expect=f32([[[0, 0, 0]]])),
    on_row(i32([7, 8]), [-INF, 0.4, INF], mode="nearest", padding_mode="border", expect=i32([[[7, 8, 8]]])),
    on_row(f32([7]), [-5.5, 2], padding_mode="reflection", align_corners=1, expect=f32([[[7, 7]]])),
    *(
        on_row(
            f32([7, 1, 8]),
            [-INF, -3e38, 3e38, INF, NAN],
            mode=mode,
            padding_mode=padding,
            align_corners=corners,
            expect=f32([[[*ends, ends[0] if mode == "nearest" else NAN]]]),
        )
        for mode in ["nearest", "linear", "cubic"]
        for corners in [0, 1]
        for padding, ends in [("zeros", [0, 0, 0, 0]), ("border", [7, 7, 8, 8])]
    ),
    on_row(f32([7]), [-INF, INF], align_corners=1, expect=f32([[[7, 7]]])),
    on_row(f32([7, 1, 8]), [-3e38, 2**23 + 1, 2**22 + 0.5], padding_mode="reflection", expect=f32([[[1, 8, 6.25]]])),
    on_row(f32([7]), [0], mode="area", error="or cubic, found 'area'"),
    on_row(f32([7]), [0], padding_mode="wrap", error="or reflection, found 'wrap'"),
    Case("GridSample", IMAGE, GRID[:1], error="the grid must have"),
    Case("AffineGrid", uniform(2, 2, 3), i64([2, 1, 3, 4])),
    Case("AffineGrid", uniform(2, 3, 4), i64([2, 1, 3, 2, 4]), align_corners=1),
    Case(
        "AffineGrid",
        f32([[[2, 0, 1], [0, 3, 0]]]),
        i64([1, 1, 1, 2]),
        align_corners=1,
        expect=f32([[[[-1, 0], [3, 0]]]]),
    ),
    Case("AffineGrid", uniform(2, 2, 3), i64([1, 1, 3, 4]), error="must be [batch, n, n + 1]"),
    Case("DeformConv", IMAGE, uniform(3, 4, 2, 2), uniform(2, 8, 3, 4)),
    Case(
        "DeformConv",
        IMAGE,
        WEIGHTS,
        uniform(2, 24, 3, 3),
        uniform(6),
        uniform(2, 12, 3, 3),
        group=2,
        offset_group=2,
        strides=[2, 1],
        dilations=[1, 2],
        pads=[1, 1, 1, 1],
    ),
    Case(
        "DeformConv",
        f32([[[1, 2, 4]]]),
        f32([[[1, 10]]]),
        f32([[[0.5, -2], [0, 0.5]]]),
        expect=f32([[[21.5, 20]]]),
    ),
    Case("DeformConv", f32([[[1, 2]]]), f32([[[1]]]), f32([[[INF, -INF]]]), expect=f32([[[0, 0]]])),
    Case(
        "DeformConv", IMAGE, WEIGHTS, uniform(2, 12, 3, 2), group=2, error="the offsets must have shape [2, 12, 3, 3]"
    ),
    Case("DeformConv", IMAGE, WEIGHTS, uniform(2, 12, 3, 3), offset_group=3, error="3 offset groups"),
]
