import math

import numpy as np

from tests.ops.onnx.case import Case, f32, i32, integers, uniform

X, SKIP, W = uniform(2, 3, 4), uniform(2, 3, 4, seed=1), uniform(4, 5)
SCALE, SHIFT, BIAS = (uniform(4, seed=seed) for seed in range(3))
IMAGE, FILTERS = uniform(1, 4, 3, 3), uniform(2, 4, 1, 1)
CONVOLVED = np.einsum("nchw,ocyx->nohw", IMAGE, FILTERS)
WORDS, SEGMENTS = integers(2, 3, low=0, high=7), integers(2, 3, low=0, high=2)
TABLES = uniform(7, 4), uniform(5, 4), uniform(2, 4)


def case(op, *inputs, expect=None, **options):
    return Case(
        f"com.microsoft.{op}", *inputs, expect=expect, outputs=len(expect) if isinstance(expect, list) else 1, **options
    )


def gelu(x):
    return x * (1 + f32(np.vectorize(math.erf)(x / math.sqrt(2)))) / 2


def fast_gelu(x):
    return x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2


def softmax(x, axes):
    return np.exp(x) / np.exp(x).sum(axes, keepdims=True)


def inverse_rms(x, epsilon=1e-12, axes=-1):
    return 1 / np.sqrt((x * x).mean(axes, keepdims=True) + epsilon)


def normalised(x, epsilon=1e-12):
    """y without its shift, the mean, the inverse deviation and x."""
    mean = x.mean(-1, keepdims=True)
    return [(x - mean) * inverse_rms(x - mean, epsilon) * SCALE, mean, inverse_rms(x - mean, epsilon), x]


def embedded(x, lengths):
    return [normalised(x)[0] + SHIFT, i32(lengths), x]


CASES = [
    case("Gelu", X, expect=gelu(X)),
    case("BiasGelu", X, BIAS, expect=gelu(X + BIAS)),
    case("FastGelu", X, expect=fast_gelu(X)),
    case("FastGelu", X, BIAS, expect=fast_gelu(X + BIAS)),
    case("GemmFastGelu", X, W, W[0], expect=fast_gelu(X @ W + W[0])),
    case("QuickGelu", X, expect=X / (1 + np.exp(-1.702 * X))),
    case("QuickGelu", X, alpha=1.0, expect=X / (1 + np.exp(-X))),
    case("BiasSplitGelu", X, BIAS, expect=(X + BIAS)[..., :2] * gelu(X + BIAS)[..., 2:]),
    case("BiasAdd", X, BIAS, SKIP, expect=X + BIAS + SKIP),
    case("BiasSoftmax", X, SKIP[:, :1], axis=2, is_inner_broadcast=1, expect=softmax(X + SKIP[:, :1], 2)),
    case("BiasSoftmax", X, SKIP[0], axis=2, is_inner_broadcast=0, expect=softmax(X + SKIP[0], 2)),
    case("BiasSoftmax", X, SKIP, is_inner_broadcast=0, expect=softmax(X + SKIP, (1, 2))),
    case("BiasGelu", X, BIAS[:1], error="must have shape [4]"),
    case("FusedMatMul", X, W, alpha=0.5, expect=X @ W / 2),
    case("FusedMatMul", X, SKIP, transB=1, expect=X @ SKIP.swapaxes(1, 2)),
    case("FusedMatMul", X, SKIP, transA=1, transBatchA=1, transBatchB=1, expect=np.einsum("kbm,kbn->bmn", X, SKIP)),
    case("TransposeMatMul", X[0], SKIP[0], transA=1, expect=X[0].T @ SKIP[0]),
    case("FusedGemm", X[0], W.T, W[0], transB=1, beta=2.0, activation="Tanh", expect=np.tanh(X[0] @ W + 2 * W[0])),
    case(
        "FusedGemm",
        X[0],
        W,
        activation="HardSigmoid",
        activation_alpha=0.25,
        activation_beta=0.125,
        expect=np.clip(X[0] @ W / 4 + 0.125, 0, 1),
    ),
    case(
        "FusedGemm",
        X[0],
        W,
        activation="Selu",
        activation_alpha=1.0,
        activation_gamma=2.0,
        expect=2 * np.where(X[0] @ W < 0, np.expm1(X[0] @ W), X[0] @ W),
    ),
    case("FusedGemm", X[0], W, activation="Mish", error="'Mish' is not supported"),
    case(
        "FusedConv",
        IMAGE,
        FILTERS,
        BIAS[:2],
        CONVOLVED,
        activation="Relu",
        expect=np.maximum(2 * CONVOLVED + BIAS[:2, None, None], 0),
    ),
    case(
        "FusedConv",
        IMAGE,
        FILTERS,
        strides=[2, 2],
        activation="Clip",
        activation_params=[-1.0, 2.0],
        expect=np.clip(CONVOLVED[..., ::2, ::2], -1, 2),
    ),
    case("FusedConv", IMAGE, FILTERS, activation="LeakyRelu", error="needs 1 activation_params"),
    Case("SimplifiedLayerNormalization", X, SCALE, expect=X * inverse_rms(X, 1e-5) * SCALE),
    Case(
        "SimplifiedLayerNormalization",
        X,
        SKIP[0],
        axis=1,
        epsilon=0.5,
        outputs=2,
        expect=[X * inverse_rms(X, 0.5, (1, 2)) * SKIP[0], inverse_rms(X, 0.5, (1, 2))],
    ),
    case("SkipLayerNormalization", X, SKIP[:1], SCALE, epsilon=0.5, expect=normalised(X + SKIP[:1], 0.5)),
    case("SkipLayerNormalization", X, SKIP, SCALE, SHIFT, BIAS, expect=normalised(X + SKIP + BIAS)[0] + SHIFT),
    case("SkipLayerNormalization", X[:1], SKIP, SCALE, error="does not broadcast"),
    case(
        "SkipSimplifiedLayerNormalization",
        X,
        SKIP,
        SCALE,
        BIAS,
        expect=[(SUM := X + SKIP + BIAS) * inverse_rms(SUM) * SCALE, 0 * X[..., :1], inverse_rms(SUM), SUM],
    ),
    case(
        "EmbedLayerNormalization",
        WORDS,
        SEGMENTS,
        *TABLES,
        SCALE,
        SHIFT,
        i32([[1, 1, 0], [1, 0, 0]]),
        expect=embedded(TABLES[0][WORDS] + TABLES[1][:3] + TABLES[2][SEGMENTS], [2, 1]),
    ),
    case(
        "EmbedLayerNormalization",
        WORDS,
        None,
        *TABLES[:2],
        None,
        SCALE,
        SHIFT,
        None,
        i32([[4, 0, 2]]),
        expect=embedded(TABLES[0][WORDS] + TABLES[1][[4, 0, 2]], [0, 0]),
    ),
    case("EmbedLayerNormalization", WORDS, None, *TABLES, SCALE, SHIFT, error="must be given together"),
    case("BiasGelu", X, BIAS[None], expect=gelu(X + BIAS)),
    case("FastGelu", X[0], BIAS[None, None], expect=fast_gelu(X[0] + BIAS)),
    case("BiasGelu", X, BIAS[:, None], error="must have shape [4]"),
    case("FusedGemm", X[0], W, activation="Relu", activation_alpha=0.0, expect=np.maximum(X[0] @ W, 0)),
    case(
        "FusedGemm",
        X[0],
        W,
        activation="ParametricSoftplus",
        activation_alpha=2.0,
        activation_beta=0.5,
        expect=2 * np.log1p(np.exp(X[0] @ W / 2)),
    ),
]
