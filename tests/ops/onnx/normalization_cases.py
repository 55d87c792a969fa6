import numpy as np

from tests.ops.onnx.case import Case, f32, positive, uniform

IMAGE = uniform(2, 6, 3, 5)
SCALE, BIAS, MEAN = (uniform(6, seed=seed) for seed in range(3))
STATISTICS = SCALE, BIAS, MEAN, positive(6)
PER_ACTIVATION = [positive(6, 3, 5, seed=seed) for seed in range(4)]


def standardized(x, axes):
    wide = x.astype(np.float64)
    return ((wide - wide.mean(axes, keepdims=True)) / np.sqrt(wide.var(axes, keepdims=True) + 1e-5)).astype(x.dtype)


def normalized(x, scale, bias, mean, variance):
    return ((x - mean) / np.sqrt(variance + 1e-5) * scale + bias).astype(x.dtype)


def batch_norm(x, *parameters):
    return normalized(x, *(values.reshape(-1, *[1] * (x.ndim - 2)) for values in parameters))


def trained_batch_norm(x, scale, bias, old_mean, old_variance):
    mean, variance = x.mean((0, 2, 3)), x.var((0, 2, 3))
    running = [0.9 * old_mean + 0.1 * mean, 0.9 * old_variance + 0.1 * variance]
    return [batch_norm(x, scale, bias, mean, variance), *running, mean, variance]


def group_norm_18(x, scale, bias):
    return (standardized(x.reshape(2, 3, -1), 2) * scale[:, None] + bias[:, None]).reshape(x.shape)


def lrn(x, before, after):
    energy = np.stack([np.square(x[:, max(c - before, 0) : c + after + 1]).sum(1) for c in range(x.shape[1])], 1)
    return x / (2 + 0.5 / (before + after + 1) * energy) ** 0.75


CASES = [
    Case("BatchNormalization", IMAGE, *STATISTICS, opset=7, spatial=1, momentum=0.5, expect=batch_norm),
    Case("BatchNormalization", IMAGE, *STATISTICS, epsilon=0.1),
    Case("BatchNormalization", uniform(4, 6), *STATISTICS, expect=batch_norm),
    Case("BatchNormalization", uniform(4), f32([2]), f32([1]), f32([0.5]), f32([3]), expect=batch_norm),
    Case("BatchNormalization", IMAGE.astype(np.float16), *STATISTICS, expect=batch_norm),
    Case("BatchNormalization", IMAGE, *STATISTICS, training_mode=1, momentum=0.75, outputs=3),
    Case("BatchNormalization", IMAGE, *STATISTICS, opset=9, outputs=5, expect=trained_batch_norm),
    Case("BatchNormalization", IMAGE, *STATISTICS, outputs=3, error="only training mode has more than one output"),
    Case("BatchNormalization", IMAGE, *PER_ACTIVATION, opset=7, spatial=0, expect=normalized),
    Case("BatchNormalization", IMAGE, *STATISTICS, opset=7, spatial=0, error="the shape of one sample"),
    Case("BatchNormalization", uniform(2, 5), *STATISTICS, error="a value for each of 5 channels"),
    Case("InstanceNormalization", IMAGE, SCALE, BIAS),
    Case("InstanceNormalization", uniform(2, 6, 9), SCALE, BIAS, epsilon=0.1),
    Case("LayerNormalization", uniform(3, 37), uniform(37), uniform(37, seed=1)),
    Case("LayerNormalization", IMAGE, uniform(3, 5), axis=2, outputs=3, epsilon=0.1),
    Case("LayerNormalization", uniform(2, 64) + 100, np.ones(64, np.float32), expect=lambda x, _: standardized(x, 1)),
    Case("LayerNormalization", uniform(0, 6), SCALE, BIAS, expect=uniform(0, 6)),
    Case("LayerNormalization", uniform(6), uniform(2, 6), error="must broadcast to [6]"),
    Case("RMSNormalization", IMAGE, uniform(3, 5), axis=-2, opset=23),
    Case("RMSNormalization", uniform(6), uniform(2, 6), opset=23, error="must broadcast to [6]"),
    # The scale and bias are per group in opset 18, and per channel from 21.
    Case("GroupNormalization", IMAGE, SCALE[:3], BIAS[:3], num_groups=3, opset=18, expect=group_norm_18),
    Case("GroupNormalization", IMAGE, SCALE, BIAS, num_groups=3),
    Case("GroupNormalization", IMAGE, SCALE, BIAS, num_groups=4, error="6 channels cannot form 4 groups"),
    Case("MeanVarianceNormalization", IMAGE),
    Case("MeanVarianceNormalization", f32([[1001, 1003], [7, 7]]), axes=[-1], expect=f32([[-1, 1], [0, 0]])),
    Case("MeanVarianceNormalization", uniform(2, 3), error="axis 2"),
    Case("LpNormalization", f32([[3, -4], [0, 0]]), expect=f32([[0.6, -0.8], [0, 0]])),
    Case("LpNormalization", f32([[1, 2], [-3, 2]]), p=1, axis=0, expect=f32([[0.25, 0.5], [-0.75, 0.5]])),
    Case("LpNormalization", IMAGE, p=3, error="p must be 1 or 2"),
    Case("LRN", IMAGE, size=3, alpha=0.5, bias=2.0, expect=lrn(IMAGE, 1, 1)),
    Case("LRN", IMAGE, size=4, alpha=0.5, bias=2.0, expect=lrn(IMAGE, 1, 2)),
    Case("LRN", IMAGE, size=0, error="size"),
    Case("MeanVarianceNormalization", f32([1, 3]), opset=29, axes=[0], epsilon=1.0, expect=f32([-0.5, 0.5])),
    Case("LRN", np.float16([[[300]]]), size=1, alpha=1.0, beta=0.5, bias=0.0, expect=np.float16([[[1]]])),
]
