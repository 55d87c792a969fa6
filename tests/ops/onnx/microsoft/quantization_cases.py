import numpy as np

from tests.ops.onnx.case import Case, bools, f32, integers, positive, uniform
from tests.ops.onnx.quantization_cases import HALF, centred, powers_of_two, rounded, s8, sums, u8

IMAGE = u8(2, 3, 4, 5), f32(0.037), np.uint8(120)
OTHER = u8(3, 1, 5, seed=1), f32(0.011), np.uint8(30)
RESULT = f32(0.0713), np.uint8(100)
FRACTION = f32(1 / 256), np.uint8(0)


def real(q, scale, zero):
    return centred(q, zero) * np.float64(scale)


X = real(*IMAGE)


def case(op, *inputs, **options):
    return Case(f"com.microsoft.{op}", *inputs, **options)


def softmax(axes):
    return rounded(np.exp(X) / np.exp(X).sum(axes, keepdims=True), *FRACTION)


def qlinear_softmax(axis, opset, axes):
    made = case("QLinearSoftmax", *IMAGE, *FRACTION, axis=axis, expect=softmax(axes))
    made.attributes["opset"] = opset
    return made


def dynamic_product(a, b, b_scale, b_zero=0, bias=0):
    scale = (a.max() - a.min()) / f32(255)
    zero = np.uint8(np.rint(-a.min() / scale))
    return f32(sums(rounded(a, scale, zero), b, zero, b_zero) * scale * b_scale + bias)


def to_float(a, b, a_scale, b_scale, a_zero=0, b_zero=0, bias=0):
    return f32(sums(a, b, a_zero, b_zero) * a_scale * b_scale + bias)


def qgemm(a, a_scale, a_zero, b, b_scale, b_zero, bias=0):
    """With alpha 0.5 and both factors transposed."""
    return f32((sums(a.T, b.T, a_zero, b_zero) + bias) * a_scale * b_scale / 2)


GEMM = u8(9, 4), HALF, np.uint8(99), s8(18, 9), powers_of_two(18), s8(18), integers(18) * 99
TURNED = {"alpha": 0.5, "transA": 1, "transB": 1}

CASES = [
    case("QLinearAdd", *IMAGE, *OTHER, *RESULT, expect=rounded(X + real(*OTHER), *RESULT)),
    case(
        "QLinearAdd", np.int8([100, -4]), HALF, None, np.int8([90, 1]), f32(1), None, f32(1), expect=np.int8([127, -1])
    ),
    case("QLinearAdd", u8(3), positive(3), u8(3), *OTHER, *RESULT, error="one scale and one zero point"),
    case("QLinearMul", *IMAGE, *OTHER, *RESULT, expect=rounded(X * real(*OTHER), *RESULT)),
    case(
        "QLinearWhere",
        bools(4, 5),
        *IMAGE,
        *OTHER,
        *RESULT,
        expect=rounded(np.where(bools(4, 5), X, real(*OTHER)), *RESULT),
    ),
    case(
        "QLinearConcat",
        *RESULT,
        *IMAGE,
        IMAGE[0],
        *RESULT,
        axis=1,
        expect=np.concatenate([rounded(X, *RESULT), IMAGE[0]], 1),
    ),
    case("QLinearConcat", *RESULT, *IMAGE, IMAGE[0], axis=1, error="three inputs for each part"),
    case("QLinearSigmoid", *IMAGE, *FRACTION, expect=rounded(1 / (1 + np.exp(-X)), *FRACTION)),
    case("QLinearLeakyRelu", *IMAGE, *RESULT, alpha=0.25, expect=rounded(np.maximum(X, X / 4), *RESULT)),
    qlinear_softmax(2, 13, 2),
    qlinear_softmax(2, 11, (2, 3)),
    case(
        "QLinearGlobalAveragePool",
        *IMAGE,
        *RESULT,
        channels_last=0,
        expect=rounded(X.mean((2, 3), keepdims=True), *RESULT),
    ),
    case(
        "QLinearGlobalAveragePool",
        *IMAGE,
        *RESULT,
        channels_last=1,
        expect=rounded(X.mean((1, 2), keepdims=True), *RESULT),
    ),
    case(
        "QLinearAveragePool",
        *IMAGE,
        *RESULT,
        kernel_shape=[2, 1],
        expect=rounded((X[:, :, 1:] + X[:, :, :-1]) / 2, *RESULT),
    ),
    case(
        "QLinearAveragePool",
        *IMAGE,
        *RESULT,
        kernel_shape=[2, 1],
        channels_last=1,
        expect=rounded((X[:, 1:] + X[:, :-1]) / 2, *RESULT),
    ),
    case(
        "QLinearAveragePool",
        np.uint8([[[10, 20, 40]]]),
        HALF,
        None,
        HALF,
        kernel_shape=[2],
        strides=[2],
        pads=[1, 0],
        count_include_pad=1,
        expect=np.uint8([[[5, 30]]]),
    ),
    case(
        "QLinearAveragePool",
        np.uint8([[[10, 20, 40]]]),
        HALF,
        None,
        HALF,
        kernel_shape=[2],
        strides=[2],
        ceil_mode=1,
        expect=np.uint8([[[15, 40]]]),
    ),
    case("DynamicQuantizeMatMul", uniform(2, 7, 33), s8(33, 18), f32(0.01), expect=dynamic_product),
    case(
        "DynamicQuantizeMatMul",
        uniform(7, 33),
        u8(33, 18),
        powers_of_two(18),
        u8(18),
        uniform(18),
        expect=dynamic_product,
    ),
    case(
        "DynamicQuantizeMatMul",
        uniform(7, 33),
        u8(33, 18),
        HALF,
        None,
        uniform(7),
        error="input 4 must have shape [18]",
    ),
    case("MatMulIntegerToFloat", s8(7, 33), s8(33, 18), HALF, f32(0.01), expect=to_float),
    case(
        "MatMulIntegerToFloat",
        u8(2, 7, 33),
        s8(33, 18),
        HALF,
        powers_of_two(18),
        np.uint8(3),
        s8(18),
        uniform(18),
        expect=to_float,
    ),
    case("QGemm", *GEMM[:6], **TURNED, expect=qgemm),
    case("QGemm", *GEMM, f32(1), np.uint8(128), **TURNED, expect=rounded(qgemm(*GEMM), 1, np.uint8(128))),
    case("QGemm", *GEMM, f32(1), **TURNED, expect=qgemm(*GEMM)),
    case("QGemm", *GEMM[:6], uniform(18), **TURNED, error="the bias must be int32"),
    case("DynamicQuantizeMatMul", uniform(7, 33), s8(33, 18), HALF, s8(1), uniform(1, 18), expect=dynamic_product),
]
