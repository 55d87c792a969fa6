import numpy as np

from tests.ops.onnx.case import f32, i32, integers
from tests.ops.onnx.microsoft.attention_cases import BIAS, HEADS, PADDING, PAST, STEPS, attend, case, hidden, split
from tests.ops.onnx.microsoft.layer_cases import SEGMENTS, WORDS

X = integers(2, STEPS, 5, low=0, high=256, dtype=np.uint8)
WEIGHTS = integers(5, len(BIAS), low=-128, high=128, dtype=np.int8)
COLUMN_SCALES = np.linspace(0.002, 0.004, len(BIAS), dtype=np.float32)
SCALES = [f32(0.01 * n) for n in range(1, 6)]


def attention(weight_scale, weight_zero, mask=None, past=None, bias=0, **options):
    projected = (X - f32(120)) * 0.01 @ ((WEIGHTS - f32(0 if weight_zero is None else weight_zero)) * weight_scale)
    q, *present = map(split, np.split(projected + BIAS, 3, -1))
    present = present if past is None else np.concatenate([past, present], 3)
    expect = [attend(q, *present, bias), *([] if past is None else [present])]
    inputs = X, WEIGHTS, BIAS, f32(0.01), weight_scale, mask, np.uint8(120), weight_zero, past
    return case("QAttention", *inputs, num_heads=HEADS, expect=expect, **options)


def embedding(dtype, segments, scales=SCALES, **options):
    shapes = (7, 4), (5, 4), (2, 4), (4,), (4,)
    weights = [integers(*shape, low=0, high=100, dtype=dtype, seed=n) for n, shape in enumerate(shapes)]
    zeros = [dtype(40 + n) for n in range(5)]
    words, positions, kinds, gamma, beta = ((w - f32(z)) * s for w, z, s in zip(weights, zeros, SCALES, strict=True))
    x = words[WORDS] + positions[:3] + (0 if segments is None else kinds[segments])
    y = (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True) * gamma + beta
    inputs = [WORDS, segments, *weights, i32([[1, 1, 0], [1, 0, 0]]), *scales, *zeros]
    if segments is None:
        inputs[4] = inputs[10] = inputs[15] = None
    return case("QEmbedLayerNormalization", *inputs, expect=[y, i32([2, 1])], **options)


CASES = [
    attention(f32(0.003), None),
    attention(COLUMN_SCALES, np.full(len(BIAS), 3, np.int8), PADDING, bias=hidden(PADDING[:, None, None])),
    attention(f32(0.003), np.int8(-2), past=PAST, unidirectional=1, bias=hidden(np.tri(STEPS, 5, 2))),
    case("QAttention", X, WEIGHTS, BIAS, f32(1), f32([1, 2]), num_heads=HEADS, error="one for each column, found [2]"),
    embedding(np.uint8, SEGMENTS),
    embedding(np.int8, None),
    embedding(np.uint8, SEGMENTS, [f32([1, 2]), *SCALES[1:]], error="the scale of input 2"),
]
