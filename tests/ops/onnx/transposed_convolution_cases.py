import numpy as np

from tests.ops.onnx.case import HUGE, INF, Case, f32, i64, integers, uniform

IMAGE = uniform(2, 4, 5, 3)
WEIGHTS = uniform(4, 3, 3, 2)
SQUARE = uniform(4, 3, 2, 2)
BIAS = uniform(3)


def row(*values):
    return f32([[values]])


def on_row(taps, *bias, **options):
    return Case("ConvTranspose", row(1, 2, 3), row(*taps), *(f32([value]) for value in bias), **options)


def in_two_groups(image, weights, bias):
    """For a 2 x 2 window at stride 2."""
    patches = np.einsum("ngchw,gcoij->ngohiwj", image.reshape(2, 2, 2, 5, 3), weights.reshape(2, 2, 3, 2, 2))
    return patches.reshape(2, 6, 10, 6) + bias[:, None, None]


def overlapping_pairs(columns, *_):
    return np.pad(columns[:, :1], [(0, 0), (0, 0), (0, 1)]) + np.pad(columns[:, 1:], [(0, 0), (0, 0), (1, 0)])


CASES = [
    Case("ConvTranspose", IMAGE, WEIGHTS, opset=7),
    Case("ConvTranspose", IMAGE, SQUARE, BIAS, strides=[2, 2], kernel_shape=[2, 2]),
    Case("ConvTranspose", IMAGE, SQUARE, BIAS, strides=[2, 2], pads=[1, 0, 0, 1]),
    Case("ConvTranspose", IMAGE, WEIGHTS, BIAS, strides=[2, 3], pads=[1, 0, 2, 1], output_padding=[1, 2]),
    Case("ConvTranspose", IMAGE, WEIGHTS, dilations=[2, 3], strides=[3, 2]),
    Case("ConvTranspose", IMAGE, SQUARE, uniform(6), strides=[2, 2], group=2, expect=in_two_groups),
    Case("ConvTranspose", IMAGE, uniform(4, 3, 4, 6), BIAS, strides=[2, 3], pads=[1, 7, 1, 0], output_padding=[1, 2]),
    Case("ConvTranspose", IMAGE, WEIGHTS, BIAS, dilations=[2, 3], pads=[5, 1, 0, 2]),
    Case("ConvTranspose", IMAGE, uniform(4, 1, 4, 4), group=4, strides=[2, 2], pads=[1, 1, 1, 1]),
    Case("ConvTranspose", IMAGE, uniform(4, 1, 3, 3), group=4, strides=[2, 2]),
    Case("ConvTranspose", uniform(1, 2, 3, 2, 4), uniform(2, 3, 2, 3, 1), BIAS, strides=[2, 2, 2]),
    Case("ConvTranspose", IMAGE.astype(np.float64), WEIGHTS.astype(np.float64)),
    Case("ConvTranspose", uniform(0, 4, 5, 3), WEIGHTS, expect=uniform(0, 3, 7, 4)),
    on_row([1, 10, 100], strides=[2], auto_pad="VALID", expect=row(1, 10, 102, 20, 203, 30, 300)),
    on_row([1, 10, 100], strides=[2], auto_pad="SAME_UPPER", expect=row(1, 10, 102, 20, 203, 30)),
    on_row([1, 10, 100], strides=[2], auto_pad="SAME_LOWER", expect=row(10, 102, 20, 203, 30, 300)),
    on_row([1, 10, 100], strides=[2], output_shape=[4], expect=row(102, 20, 203, 30)),
    on_row([1, 10, 100], strides=[2], output_shape=[1, 1, 4], expect=row(102, 20, 203, 30)),
    # A position that no tap reaches has just the bias.
    on_row([1, 10], 0.5, strides=[2], output_shape=[7], expect=row(1.5, 10.5, 2.5, 20.5, 3.5, 30.5, 0.5)),
    on_row([INF], 7, strides=[2], expect=row(INF, 7, INF, 7, INF)),
    Case("ConvTranspose", IMAGE, uniform(3, 4, 3, 3), error="input channels, found"),
    Case("ConvTranspose", IMAGE, WEIGHTS, group=3, error="into 3 groups"),
    Case("ConvTranspose", IMAGE, WEIGHTS, uniform(4), error="the bias must have shape [3]"),
    Case("ConvTranspose", IMAGE, WEIGHTS, kernel_shape=[2, 2], error="kernel_shape must be [3, 2]"),
    on_row([1], strides=[0], error="strides"),
    on_row([1], pads=[2, 2], error="an output size of -1"),
    on_row([1], output_padding=[-1], error="none negative"),
    on_row([1], output_padding=[HUGE], error="too large"),
    on_row([1], output_shape=[3, 3], error="must have 1 entries"),
    on_row([1], auto_pad="SAME", error="or VALID, found 'SAME'"),
    Case("Col2Im", uniform(2, 12, 12), i64([5, 5]), i64([2, 3])),
    Case("Col2Im", uniform(1, 8, 12), i64([6, 5]), i64([2, 2]), strides=[2, 1], dilations=[1, 2], pads=[1, 0, 1, 0]),
    Case("Col2Im", uniform(1, 8, 8), i64([3, 3, 3]), i64([2, 2, 2])),
    Case("Col2Im", integers(1, 2, 3), i64([4]), i64([2]), expect=overlapping_pairs),
    Case("Col2Im", uniform(1, 4, 5), i64([3, 3]), i64([2, 2]), error="the input must be [batch, channels * "),
    Case("Col2Im", uniform(1, 4, 4), i64([3, -3]), i64([2, 2]), error="-3"),
    Case("MaxUnpool", uniform(1, 2, 1, 2), i64([[[[5, 2]], [[8, 15]]]]), kernel_shape=[2, 2], strides=[2, 2]),
    Case("MaxUnpool", row(7, 8), i64([[[0, 2]]]), kernel_shape=[2], strides=[2], pads=[1, 0], expect=row(7, 0, 8)),
    # This undoes a MaxPool of an image with an odd width.
    Case(
        "MaxUnpool",
        f32([[[[7]]]]),
        i64([[[[4]]]]),
        i64([1, 1, 2, 3]),
        kernel_shape=[2, 2],
        strides=[2, 2],
        expect=f32([[[[0, 0, 0], [0, 7, 0]]]]),
    ),
    Case("MaxUnpool", row(7), i64([[[2]]]), kernel_shape=[2], error="index 2"),
    Case("MaxUnpool", row(7), i64([0]), kernel_shape=[2], error="the indices must have shape"),
]
