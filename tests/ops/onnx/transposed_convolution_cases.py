import numpy as np

from tests.ops.onnx.case import HUGE, INF, Case, f32, uniform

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


CASES = [
    Case("ConvTranspose", IMAGE, WEIGHTS, opset=7),
    Case("ConvTranspose", IMAGE, SQUARE, BIAS, strides=[2, 2], kernel_shape=[2, 2]),
    Case("ConvTranspose", IMAGE, SQUARE, BIAS, strides=[2, 2], pads=[1, 0, 0, 1]),
    Case("ConvTranspose", IMAGE, WEIGHTS, BIAS, strides=[2, 3], pads=[1, 0, 2, 1], output_padding=[1, 2]),
    Case("ConvTranspose", IMAGE, WEIGHTS, dilations=[2, 3], strides=[3, 2]),
    Case("ConvTranspose", IMAGE, SQUARE, uniform(6), strides=[2, 2], group=2, expect=in_two_groups),
    Case("ConvTranspose", uniform(1, 2, 3, 2, 4), uniform(2, 3, 2, 3, 1), BIAS, strides=[2, 2, 2]),
    Case("ConvTranspose", IMAGE.astype(np.float64), WEIGHTS.astype(np.float64)),
    Case("ConvTranspose", uniform(0, 4, 5, 3), WEIGHTS, expect=uniform(0, 3, 7, 4)),
    on_row([1, 10, 100], strides=[2], auto_pad="VALID", expect=row(1, 10, 102, 20, 203, 30, 300)),
    on_row([1, 10, 100], strides=[2], auto_pad="SAME_UPPER", expect=row(1, 10, 102, 20, 203, 30)),
    on_row([1, 10, 100], strides=[2], auto_pad="SAME_LOWER", expect=row(10, 102, 20, 203, 30, 300)),
    on_row([1, 10, 100], strides=[2], output_shape=[4], expect=row(102, 20, 203, 30)),
    # A position that no tap reaches has just the bias.
    on_row([1, 10], 0.5, strides=[2], output_shape=[7], expect=row(1.5, 10.5, 2.5, 20.5, 3.5, 30.5, 0.5)),
    on_row([INF], 7, strides=[2], expect=row(INF, 7, INF, 7, INF)),
    Case("ConvTranspose", IMAGE, uniform(3, 4, 3, 3), error="do not suit"),
    Case("ConvTranspose", IMAGE, WEIGHTS, group=3, error="into 3 groups"),
    Case("ConvTranspose", IMAGE, WEIGHTS, uniform(4), error="the bias must have shape [3]"),
    Case("ConvTranspose", IMAGE, WEIGHTS, kernel_shape=[2, 2], error="kernel_shape must be [3, 2]"),
    on_row([1], strides=[0], error="strides"),
    on_row([1], pads=[2, 2], error="an extent of -1"),
    on_row([1], output_padding=[-1], error="none negative"),
    on_row([1], output_padding=[HUGE], error="too large"),
    on_row([1], output_shape=[3, 3], error="must have 1 entries"),
    on_row([1], auto_pad="SAME", error="auto_pad cannot be 'SAME'"),
]
