import numpy as np

from tests.ops.onnx.case import Case, f32, i64, uniform

IMAGE = uniform(2, 3, 5, 6)


def old(op, *inputs, **options):
    return Case(op, IMAGE, *inputs, opset=7, **options)


def centred(axes):
    return IMAGE - IMAGE.mean(axes, keepdims=True)


CASES = [
    old("Affine", expect=IMAGE),
    old("Affine", alpha=2.0, beta=-1.0, expect=2 * IMAGE - 1),
    old("Scale", scale=0.25, expect=IMAGE / 4),
    old("ScaledTanh", alpha=2.0, beta=0.5, expect=2 * np.tanh(IMAGE / 2)),
    old("ParametricSoftplus", alpha=2.0, beta=0.5, expect=2 * np.log1p(np.exp(IMAGE / 2))),
    old("ImageScaler", scale=0.25, bias=[1.0, -2.0, 0.5], expect=IMAGE / 4 + f32([1, -2, 0.5])[:, None, None]),
    old("ImageScaler", scale=0.25, expect=IMAGE / 4),
    old("ImageScaler", bias=[1.0, 2.0], error="each of 3 channels needs a bias"),
    Case("ImageScaler", IMAGE[0], opset=7, error="must be [batch, channels, height, width]"),
    old("Crop", border=[1, 2, 3, 1], expect=IMAGE[..., 2:4, 1:3]),
    old("Crop", border=[1, 2, 3, 1], scale=[3, 4], expect=IMAGE[..., 2:5, 1:5]),
    old("Crop", border=[4, 0, 3, 0], error="does not fit"),
    old("Crop", border=[0, 3, 0, 0], scale=[3, 4], error="does not fit"),
    old("Crop", border=[1, 1], error="must have 4 entries"),
    old("DynamicSlice", i64([1, -2]), i64([4, 1000]), i64([3, 2]), expect=IMAGE[..., -2:, 1:4]),
    old("MeanVarianceNormalization", across_channels=1, expect=centred(None) / IMAGE.std()),
    old("MeanVarianceNormalization", across_channels=0, normalize_variance=0, expect=centred((0, 2, 3))),
]
