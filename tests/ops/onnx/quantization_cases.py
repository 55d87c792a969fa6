import numpy as np
from onnx import TensorProto

from tests.ops.onnx.case import INF, Case, f32, i32, integers, positive, uniform


def u8(*shape, seed=0):
    return integers(*shape, low=0, high=256, dtype=np.uint8, seed=seed)


def s8(*shape, seed=0):
    return integers(*shape, low=-128, high=128, dtype=np.int8, seed=seed)


def powers_of_two(*shape):
    """Scales with which float arithmetic is exact, so that ties round alike everywhere."""
    return f32(2.0 ** integers(*shape, low=-8, high=-5))


def centred(q, zero):
    return q.astype(np.int32) - zero


def rounded(x, scale, zero):
    limits = np.iinfo(zero.dtype)
    return np.clip(np.rint(x / scale) + zero, limits.min, limits.max).astype(zero.dtype)


def sums(a, b, a_zero=0, b_zero=0):
    return centred(a, a_zero[:, None] if np.ndim(a_zero) == 1 else a_zero) @ centred(b, b_zero)


def qlinear_matmul(a, a_scale, a_zero, b, b_scale, b_zero, scale, zero):
    rows = a_scale[:, None] if a_scale.ndim == 1 else a_scale
    return rounded(sums(a, b, a_zero, b_zero) * rows * b_scale, scale, zero)


def window_sums(x, weights, zero, weight_zeros, group=1):
    """Of 3 by 2 windows, with a stride of 2 down and one cell of padding all round."""
    image = np.pad(centred(x, zero), [(0, 0), (0, 0), (1, 1), (1, 1)])
    windows = np.lib.stride_tricks.sliding_window_view(image, (3, 2), (2, 3))[:, :, ::2]
    filters = centred(weights, weight_zeros.reshape(-1, 1, 1, 1))
    pairs = zip(np.split(windows, group, 1), np.split(filters, group), strict=True)
    return np.concatenate([np.einsum("ncyxij,fcij->nfyx", *pair) for pair in pairs], 1)


def conv_integer(x, weights, weight_zeros, group=1):
    inputs = x, weights, x.dtype.type(9), weight_zeros
    return Case("ConvInteger", *inputs, **WINDOW, group=group, expect=window_sums(*inputs, group))


def qlinear_conv(x, weights, group=1):
    count = len(weights)
    zero, zeros, scales, bias = x.dtype.type(9), weights[:, 0, 0, 0], powers_of_two(count), integers(count) * 999
    real = (window_sums(x, weights, zero, zeros, group) + bias[:, None, None]) * scales[:, None, None] * HALF
    inputs = x, HALF, zero, weights, scales, zeros, f32(4), zero, bias
    return Case("QLinearConv", *inputs, **WINDOW, group=group, expect=rounded(real, 4, zero))


HALF = f32(0.5)
WINDOW = {"pads": [1, 1, 1, 1], "strides": [2, 1]}
X = uniform(4, 6, 5, low=-300, high=300)
TIES = f32([-INF, -1000, -2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 1e5, INF])

CASES = [
    Case("QuantizeLinear", TIES, f32(1), opset=10, expect=np.uint8([0, 0, 0, 0, 0, 0, 2, 2, 255, 255])),
    Case("QuantizeLinear", TIES, f32(1), np.int8(1), expect=np.int8([-128, -128, -1, -1, 1, 1, 3, 3, 127, 127])),
    Case(
        "QuantizeLinear", TIES, f32(1), np.int16(1), expect=np.int16([-32768, -999, -1, -1, 1, 1, 3, 3, 32767, 32767])
    ),
    Case("QuantizeLinear", X, f32(0.01), np.uint16(40000)),
    Case("QuantizeLinear", X, f32([2]), output_dtype=TensorProto.INT8, saturate=1),
    Case("QuantizeLinear", X, positive(6), u8(6)),
    Case("QuantizeLinear", X, positive(5), s8(5), axis=-1),
    Case("QuantizeLinear", X, positive(4, 2, 5), s8(4, 2, 5), block_size=3),
    Case("QuantizeLinear", X, positive(4, 6, 3), axis=2, block_size=2),
    Case("QuantizeLinear", X, positive(1, 6, 5), u8(1, 6, 5), axis=0, block_size=100),
    Case("QuantizeLinear", X.astype(np.float16), np.float16(4), np.int8(-3)),
    Case("QuantizeLinear", i32([-7, 3, 900]), f32(2), np.int8(0), opset=13, expect=np.int8([-4, 2, 127])),
    Case(
        "QuantizeLinear",
        f32([2049]),
        f32(1),
        np.int16(0),
        opset=23,
        precision=TensorProto.FLOAT16,
        expect=np.int16([2048]),
    ),
    Case("com.microsoft.QuantizeLinear", X, positive(5), s8(5), axis=2, expect=rounded),
    Case("QuantizeLinear", X, positive(5), error="needs one scale for each"),
    Case("QuantizeLinear", X, positive(6), u8(5), error="but the zero point"),
    Case("QuantizeLinear", X, positive(4, 3, 5), block_size=3, error="need a scale of shape"),
    Case("QuantizeLinear", X, HALF, np.int8(0), output_dtype=TensorProto.UINT8, error="must be uint8"),
    Case("QuantizeLinear", X, HALF, HALF, error="cannot quantise"),
    Case(
        "QuantizeLinear",
        TIES,
        f32(1),
        output_dtype=TensorProto.INT4,
        expect=np.int8([-8, -8, -2, -2, 0, 0, 2, 2, 7, 7]),
    ),
    Case("DequantizeLinear", u8(9, 11), f32(0.3), np.uint8(200)),
    Case("DequantizeLinear", s8(9, 11), positive(9), s8(9), axis=0),
    Case("DequantizeLinear", s8(9, 11), positive(9, 3), s8(9, 3), block_size=4),
    Case("DequantizeLinear", u8(9, 11), np.float16(0.3), np.uint8(7)),
    Case("DequantizeLinear", np.int16([-32768, 32767]), HALF, np.int16(32767)),
    Case("DequantizeLinear", i32([-(2**31), 2**31 - 1, 5]), HALF),
    Case(
        "DequantizeLinear",
        np.int8([-3, 8]),
        HALF,
        opset=23,
        output_dtype=TensorProto.FLOAT16,
        expect=np.float16([-1.5, 4]),
    ),
    Case("com.microsoft.DequantizeLinear", np.uint16([0, 65535]), HALF, np.uint16(1), expect=f32([-0.5, 32767])),
    Case("DequantizeLinear", u8(3), HALF, np.int8(0), error="must be uint8"),
    Case("DequantizeLinear", X, HALF, error="cannot dequantise"),
    Case("DynamicQuantizeLinear", X, outputs=3),
    Case("DynamicQuantizeLinear", positive(70), outputs=3),
    Case("DynamicQuantizeLinear", -positive(70), outputs=3),
    Case("DynamicQuantizeLinear", f32([0, 0]), outputs=3, expect=[np.uint8([0, 0]), f32(1), np.uint8(0)]),
    Case("DynamicQuantizeLinear", f32([]), outputs=3, expect=[np.uint8([]), f32(1), np.uint8(0)]),
    Case("MatMulInteger", u8(7, 33), s8(33, 18), expect=sums),
    Case("MatMulInteger", s8(2, 7, 33), u8(33, 18), np.int8(-5), u8(18), expect=sums),
    Case("MatMulInteger", u8(33), u8(33, 18), np.uint8(5), np.uint8(9), expect=sums),
    Case("MatMulInteger", u8(7, 33), s8(33), np.uint8(5), np.int8(9), expect=sums),
    Case("MatMulInteger", u8(7, 33), s8(33, 7), u8(7), s8(7), expect=sums),
    Case("MatMulInteger", u8(2, 7, 33), s8(2, 33, 4), u8(2, 7, 1), s8(2, 1, 4), expect=sums),
    Case("MatMulInteger", np.full((2, 1, 999), 255, np.uint8), np.full((2, 999, 1), 255, np.uint8), expect=sums),
    Case("MatMulInteger", u8(7, 0), s8(0, 3), expect=sums),
    Case("MatMulInteger", u8(7, 33), s8(32, 18), error="inner dimensions"),
    Case("MatMulInteger", u8(7, 33), s8(33, 18), u8(33), error="one for each row"),
    Case("MatMulInteger", integers(2, 2), s8(2, 2), error="int8 or uint8"),
    Case(
        "QLinearMatMul",
        u8(7, 9),
        HALF,
        np.uint8(99),
        s8(9, 18),
        powers_of_two(18),
        s8(18),
        f32(2),
        np.uint8(120),
        expect=qlinear_matmul,
    ),
    Case(
        "QLinearMatMul",
        s8(2, 7, 9),
        powers_of_two(7),
        s8(7),
        s8(2, 9, 7),
        HALF,
        np.int8(1),
        f32(2),
        np.int8(-3),
        expect=qlinear_matmul,
    ),
    Case(
        "QLinearMatMul",
        s8(9),
        HALF,
        np.int8(0),
        s8(9, 7),
        powers_of_two(7),
        s8(7),
        f32(2),
        np.int8(-3),
        expect=qlinear_matmul,
    ),
    Case(
        "QLinearMatMul",
        s8(2, 2),
        HALF,
        np.int8(0),
        s8(2, 2),
        HALF,
        np.int8(0),
        positive(2),
        np.int8(0),
        error="one number",
    ),
    conv_integer(u8(2, 4, 7, 6), s8(6, 4, 3, 2), np.int8(-2)),
    conv_integer(s8(2, 3, 7, 6), u8(6, 3, 3, 2), u8(6)),
    conv_integer(u8(2, 4, 7, 6), u8(6, 2, 3, 2), u8(6), group=2),
    conv_integer(u8(2, 4, 7, 6), s8(4, 1, 3, 2), s8(4), group=4),
    Case(
        "ConvInteger",
        np.uint8([[[1, 2, 3]]]),
        np.uint8([[[1, 10]]]),
        auto_pad="SAME_UPPER",
        expect=i32([[[21, 32, 3]]]),
    ),
    Case("ConvInteger", u8(1, 2, 5), u8(3, 2, 2), u8(2), error="one zero point"),
    Case("ConvInteger", u8(1, 2, 5), u8(3, 2, 2), None, u8(2), error="one for each filter"),
    Case("ConvInteger", u8(1, 2, 5), u8(3, 4, 2), error="inner dimensions"),
    qlinear_conv(u8(2, 4, 7, 6), s8(6, 4, 3, 2)),
    qlinear_conv(s8(2, 4, 7, 6), s8(8, 1, 3, 2), group=4),
]
