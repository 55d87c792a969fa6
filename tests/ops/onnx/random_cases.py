"""Draws whose outcome is certain. random_test.py has the rest."""

import numpy as np
from onnx import TensorProto

from tests.ops.onnx.case import INF, Case, f32, i32, i64, uniform

X = uniform(2, 3)

CASES = [
    Case("RandomUniform", shape=[2], low=3.0, high=3.0, expect=f32([3, 3])),
    Case("RandomUniformLike", i32([0]), low=3.0, high=3.0, dtype=TensorProto.DOUBLE, expect=np.float64([3])),
    Case("RandomUniformLike", i32([0]), error="must be floating-point"),
    Case("RandomNormal", shape=[1, 1], mean=2.0, scale=0.0, seed=1.0, expect=f32([[2]])),
    Case("RandomNormal", shape=[-1], error="negative"),
    Case("RandomNormalLike", np.float16([7]), mean=2.0, scale=0.0, expect=np.float16([2])),
    Case("Bernoulli", np.float16([0, 1]), expect=np.float16([0, 1])),
    Case("Bernoulli", f32([1, 0]), dtype=TensorProto.BOOL, expect=np.array([True, False])),
    Case("Multinomial", f32([[-INF, 0], [5, -INF]]), sample_size=2, expect=i32([[1, 1], [0, 0]])),
    Case("Multinomial", f32([[3]]), dtype=TensorProto.INT64, expect=i64([[0]])),
    Case("Multinomial", f32([3]), error="must be [batch, classes]"),
    # The mask became bool in opset 10, and the ratio an input in 12.
    Case("Dropout", X, opset=7, outputs=2, ratio=0.3, expect=[X, np.ones_like(X)]),
    Case("Dropout", X, opset=10, outputs=2, expect=[X, np.ones_like(X, bool)]),
    Case("Dropout", X, f32(0.5), False, opset=12, seed=1, expect=X),
    Case("Dropout", X, f32(0), True, outputs=2, expect=[X, np.ones_like(X, bool)]),
    Case("Dropout", X, f32(1), True, error="the ratio must lie in [0, 1)"),
]
