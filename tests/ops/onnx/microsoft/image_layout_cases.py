"""An image in blocks of channels exists only between ops, and flatrun holds it as an ordinary one."""

import numpy as np

from tests.ops.onnx.case import Case, f32, integers, uniform

IMAGE = uniform(2, 16, 2, 4)
WINDOWS = IMAGE.reshape(2, 16, 1, 2, 2, 2)
BYTES = integers(1, 2, 4, 3, low=0, high=256, dtype=np.uint8)
BYTE_FILTERS = integers(5, 3, 1, 1, dtype=np.int8)
BYTE_SUMS = np.einsum("nhwc,ocyx->nhwo", BYTES - f32(128), BYTE_FILTERS)
CONVOLVED_BYTES = np.uint8(np.clip(np.round(BYTE_SUMS / 16) + 100, 0, 255))


def case(op, *inputs, **options):
    return Case(f"com.microsoft.nchwc.{op}", *inputs, **options)


def in_blocks(weights, block):
    filters, channels = weights.shape[:2]
    inner = block if channels >= block else 1
    blocks = weights.reshape(filters // block, block, channels // inner, inner, -1)
    return blocks.transpose(0, 2, 4, 3, 1).reshape(weights.shape)


def conv(channels, padded, block):
    """The window covers the whole image."""
    image, weights = IMAGE[:, :channels], uniform(32, padded, 2, 4) / 8
    expect = np.einsum("nchw,ochw->no", image, weights[:, :channels])[..., None, None]
    return case("Conv", image, in_blocks(weights, block), block_size=block, expect=expect)


def fused_depthwise(channels):
    image, weights, bias, residual = IMAGE[:, :channels], uniform(16, 1, 2, 4), uniform(16), uniform(2, 16, 1, 1)
    sums = np.pad((image * weights[:channels, 0]).sum((2, 3)), [(0, 0), (0, 16 - channels)]) + bias
    expect = np.maximum(sums[..., None, None] + residual, 0)
    inputs = image, in_blocks(weights, 8), bias, residual
    return case("Conv", *inputs, block_size=8, group=16, activation="Relu", expect=expect)


def qlinear_conv(image, **options):
    inputs = image, f32(0.5), np.uint8(128), BYTE_FILTERS, f32(0.25), np.int8(0), f32(2), np.uint8(100)
    return Case("com.microsoft.QLinearConv", *inputs, **options)


CASES = [
    case("ReorderInput", IMAGE, expect=IMAGE),
    case("ReorderInput", IMAGE, channels_last=1, expect=IMAGE.transpose(0, 3, 1, 2)),
    case("ReorderOutput", IMAGE, channels=10, expect=IMAGE[:, :10]),
    case("ReorderOutput", IMAGE, channels=16, channels_last=1, expect=IMAGE.transpose(0, 2, 3, 1)),
    case("ReorderOutput", IMAGE, channels=17, error="expected 1 to 16 channels, found 17"),
    conv(16, 16, block=8),
    conv(16, 16, block=16),
    conv(12, 16, block=8),
    conv(12, 12, block=16),
    conv(3, 3, block=8),
    fused_depthwise(16),
    fused_depthwise(12),
    case("Conv", IMAGE, uniform(16, 16, 1, 1), error="the file does not show which"),
    case("Conv", IMAGE, uniform(8, 16, 1, 1), block_size=16, error="do not divide into blocks of 16"),
    case("Conv", IMAGE, uniform(8, 16, 1, 1), block_size=0, error="block size must be 8 or 16, found 0"),
    case("MaxPool", IMAGE, kernel_shape=[2, 2], strides=[2, 2], expect=WINDOWS.max((3, 5))),
    case("AveragePool", IMAGE, kernel_shape=[2, 2], strides=[2, 2], expect=WINDOWS.mean((3, 5))),
    case("GlobalMaxPool", IMAGE, expect=IMAGE.max((2, 3), keepdims=True)),
    case("GlobalAveragePool", IMAGE, expect=IMAGE.mean((2, 3), keepdims=True)),
    case("Upsample", IMAGE, scales=[1, 1, 3, 2], expect=IMAGE.repeat(3, 2).repeat(2, 3)),
    case(
        "Upsample",
        f32([[[[0, 4]]]]),
        scales=[1, 1, 1, 2],
        mode="linear",
        coordinate_transformation_mode="half_pixel",
        expect=f32([[[[0, 1, 3, 4]]]]),
    ),
    Case("com.microsoft.NhwcMaxPool", BYTES, kernel_shape=[2, 4], expect=BYTES.max((1, 2), keepdims=True)),
    Case("com.microsoft.NhwcMaxPool", BYTES, kernel_shape=[2, 4], colour=1, error="'colour' is not supported"),
    qlinear_conv(BYTES, channels_last=1, expect=CONVOLVED_BYTES),
    qlinear_conv(BYTES.transpose(0, 3, 1, 2), expect=CONVOLVED_BYTES.transpose(0, 3, 1, 2)),
]
