import numpy as np

from tests.ops.onnx.case import INF, NAN, Case, f32, i64, integers, uniform

IMAGE = uniform(2, 4, 7, 6)
WEIGHTS = uniform(6, 4, 3, 2)
ROW = f32([[[1, 2, 3, 4, 5]]])


def row(*values):
    return f32([[values]])


CASES = [
    Case("Conv", IMAGE, WEIGHTS, opset=7),
    Case("Conv", IMAGE, WEIGHTS, uniform(6), kernel_shape=[3, 2], pads=[2, 0, 1, 3], strides=[2, 3]),
    Case("Conv", IMAGE, WEIGHTS, dilations=[2, 3], pads=[1, 1, 1, 1]),
    Case("Conv", IMAGE, uniform(6, 2, 3, 3), uniform(6), group=2),
    Case("Conv", IMAGE, uniform(4, 1, 3, 3), group=4, pads=[0, 1, 2, 1]),
    Case("Conv", IMAGE, uniform(8, 1, 3, 3), group=4, strides=[2, 2]),
    Case("Conv", IMAGE, uniform(5, 4, 1, 1), pads=[1, 0, 0, 2]),
    Case("Conv", uniform(1, 2, 9), uniform(3, 2, 4), pads=[1, 2]),
    Case("Conv", uniform(1, 2, 4, 5, 3), uniform(3, 2, 2, 3, 2), pads=[1, 0, 1, 0, 1, 1]),
    Case("Conv", IMAGE.astype(np.float64), WEIGHTS.astype(np.float64)),
    Case("Conv", ROW, row(1, 10), auto_pad="VALID", expect=row(21, 32, 43, 54)),
    Case("Conv", ROW, row(1, 10), auto_pad="SAME_UPPER", strides=[2], expect=row(21, 43, 5)),
    Case("Conv", ROW, row(1, 10), auto_pad="SAME_LOWER", strides=[2], expect=row(10, 32, 54)),
    Case("Conv", ROW, row(1, 10), auto_pad="SAME_UPPER", dilations=[2], expect=row(20, 31, 42, 53, 4)),
    Case("Conv", uniform(0, 4, 7, 6), WEIGHTS, expect=uniform(0, 6, 5, 5)),
    Case("Conv", IMAGE, uniform(6, 3, 3, 3), error="channels"),
    Case("Conv", IMAGE, WEIGHTS, group=0, error="groups"),
    Case("Conv", IMAGE, WEIGHTS, uniform(5), error="bias"),
    Case("Conv", IMAGE, WEIGHTS, kernel_shape=[2, 2], error="[2, 2]"),
    Case("Conv", IMAGE, WEIGHTS, strides=[0, 1], error="strides"),
    Case("Conv", IMAGE, WEIGHTS, strides=[1], auto_pad="SAME_UPPER", error="strides"),
    Case("Conv", IMAGE, WEIGHTS, pads=[1, 1], error="must have 4 entries"),
    Case("Conv", IMAGE, WEIGHTS, auto_pad="SAME", error="or VALID, found 'SAME'"),
    Case("Conv", uniform(4), uniform(4), error="[4]"),
    Case("MaxPool", IMAGE, kernel_shape=[3, 2], strides=[2, 2], opset=7),
    Case("MaxPool", IMAGE, kernel_shape=[2, 2], dilations=[2, 3], strides=[1, 2]),
    Case("MaxPool", uniform(1, 2, 4, 5, 6), kernel_shape=[2, 2, 3], strides=[2, 1, 3]),
    Case("MaxPool", integers(1, 2, 4, 4, dtype=np.int8), kernel_shape=[2, 2], strides=[2, 2]),
    Case("MaxPool", -ROW, kernel_shape=[3], pads=[2, 1], expect=row(-1, -1, -1, -2, -3, -4)),
    Case("MaxPool", ROW, kernel_shape=[2], strides=[2], auto_pad="SAME_LOWER", expect=row(1, 3, 5)),
    Case("MaxPool", ROW, kernel_shape=[2], strides=[2], ceil_mode=1, expect=row(2, 4, 5)),
    Case("MaxPool", ROW, kernel_shape=[6], strides=[2], ceil_mode=1, expect=row(5)),
    # Rounding up would add a window that starts in the padding.
    Case("MaxPool", ROW, kernel_shape=[2], strides=[2], pads=[1, 1], ceil_mode=1, expect=row(1, 3, 5)),
    # The indices count through the batch and the channels too.
    Case(
        "MaxPool",
        f32([[[1, 3, 2]], [[5, 4, 5]]]),
        kernel_shape=[2],
        strides=[2],
        ceil_mode=1,
        outputs=2,
        expect=[f32([[[3, 2]], [[5, 5]]]), i64([[[1, 2]], [[3, 5]]])],
    ),
    *(
        Case(
            "MaxPool",
            f32([[[[1, 9, 2], [3, 4, 5]], [[0, 0, 0], [0, 0, 7]]]]),
            kernel_shape=[2, 3],
            storage_order=order,
            outputs=2,
            expect=[f32([[[[9]], [[7]]]]), i64([[[[first]], [[11]]]])],
        )
        for order, first in [(0, 1), (1, 2)]
    ),
    Case(
        "MaxPool",
        row(NAN, 2, 2, -INF),
        kernel_shape=[2],
        outputs=2,
        expect=[row(2, 2, 2), i64([[[1, 1, 2]]])],
    ),
    Case("MaxPool", ROW, error="the attribute 'kernel_shape' is missing"),
    Case("AveragePool", IMAGE, kernel_shape=[3, 2], strides=[2, 1], opset=7),
    Case("AveragePool", IMAGE, kernel_shape=[3, 3], pads=[2, 0, 1, 1]),
    Case("AveragePool", IMAGE, kernel_shape=[3, 3], pads=[2, 0, 1, 1], count_include_pad=1),
    Case("AveragePool", ROW, kernel_shape=[2], dilations=[2], pads=[1, 0], expect=row(2, 2, 3, 4)),
    Case("AveragePool", ROW, kernel_shape=[2], auto_pad="SAME_UPPER", expect=row(1.5, 2.5, 3.5, 4.5, 5)),
    Case("AveragePool", ROW, kernel_shape=[2], strides=[2], ceil_mode=1, expect=row(1.5, 3.5, 5)),
    # Padding counts in the divisor, but what rounding up adds does not.
    Case(
        "AveragePool",
        ROW,
        kernel_shape=[4],
        strides=[2],
        pads=[1, 1],
        ceil_mode=1,
        count_include_pad=1,
        expect=row(6 / 4, 14 / 4, 9 / 3),
    ),
    Case("LpPool", IMAGE, kernel_shape=[2, 3], strides=[2, 1]),
    Case("LpPool", -ROW, kernel_shape=[2], p=1, pads=[1, 0], expect=row(1, 3, 5, 7, 9)),
    Case("LpPool", ROW, kernel_shape=[2], p=0, error="p must be"),
    Case("LpPool", row(300, 400).astype(np.float16), kernel_shape=[2], expect=row(500).astype(np.float16)),
    Case("GlobalLpPool", row(3, -4), expect=row(5)),
    Case("GlobalLpPool", IMAGE, p=3, expect=np.cbrt((abs(IMAGE) ** 3).sum((2, 3), keepdims=True))),
    Case("GlobalAveragePool", IMAGE),
    Case("GlobalAveragePool", ROW, expect=row(3)),
    Case("GlobalMaxPool", IMAGE),
    Case("Conv", f32([[[1, 2, 4]]]), f32([[[1, 10]]]), __tool_note="x", expect=f32([[[21, 42]]])),
]
