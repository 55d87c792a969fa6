import numpy as np

from tests.ops.onnx.case import INF, NAN, Case, f32, i32, integers, uniform

X = uniform(3, 37, low=-6, high=6)
CUBE = uniform(2, 3, 4)
EXTREME = f32([[-1e4, 0, 1e4], [-INF, 1, 1]])


def softmax(x, axis):
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


CASES = [
    *(Case(op, X) for op in ["Relu", "Sigmoid", "Tanh", "Softplus", "Softsign", "Mish", "HardSwish", "Gelu"]),
    *(Case(op, X) for op in ["Elu", "LeakyRelu", "ThresholdedRelu", "HardSigmoid", "Celu", "Selu"]),
    *(Case(op, X, alpha=1.5) for op in ["Elu", "LeakyRelu", "ThresholdedRelu", "Celu"]),
    Case("Relu", integers(7)),
    Case("Relu", uniform(0, 3)),
    Case("Relu", f32([NAN, -INF, INF])),
    Case("Relu", X, alpha=0.1, error="the attribute 'alpha' is not supported"),
    Case("Sigmoid", EXTREME, expect=f32([[0, 0.5, 1], [0, 0.7310586, 0.7310586]])),
    Case("Softplus", f32([-1e4, 1e4]), expect=f32([0, 1e4])),
    Case("Tanh", X.astype(np.float16)),
    Case("Elu", X, alpha=1, error="the attribute 'alpha' must be one float"),
    Case("HardSigmoid", X, alpha=0.3, beta=0.1),
    Case("Selu", X, alpha=2.0, gamma=3.0),
    Case("Gelu", X, approximate="tanh"),
    Case("Gelu", X, approximate="sigmoid", error="none or tanh, found 'sigmoid'"),
    Case("Swish", X, opset=24, expect=X / (1 + np.exp(-X))),
    Case("Swish", X, opset=24, alpha=2.0, expect=X / (1 + np.exp(-2 * X))),
    Case("PRelu", CUBE, uniform(3, 1)),
    Case("PRelu", uniform(3, 1), CUBE, error="does not broadcast"),
    Case("Shrink", X, lambd=1.5, bias=0.5),
    Case("Shrink", i32([-3, 0, 3]), lambd=1.0, bias=1.0, expect=i32([-2, 0, 2])),
    # The bounds became inputs in opset 11.
    Case("Clip", X, opset=7, min=-1.0, max=2.0),
    Case("Clip", X, opset=10, max=2.0, expect=np.minimum(X, 2)),
    Case("Clip", X, f32(-1), f32(2), opset=11),
    Case("Clip", X, None, f32(2)),
    Case("Clip", X),
    Case("Clip", X, f32(2), f32(1), expect=np.ones_like(X)),
    Case("Clip", f32([NAN, 3]), f32(0), f32(1)),
    Case("Clip", integers(9, dtype=np.int8), np.int8(-2), np.int8(3)),
    Case("Clip", X, opset=11, min=0.0, error="the attribute 'min' is not supported"),
    # Until opset 13 the axis defaults to 1, and takes all later axes with it.
    Case("Softmax", CUBE, opset=11, expect=softmax(CUBE, (1, 2))),
    Case("Softmax", CUBE, opset=7, axis=0, expect=softmax(CUBE, (0, 1, 2))),
    Case("Softmax", CUBE, opset=12, axis=-1, expect=softmax(CUBE, 2)),
    Case("Softmax", CUBE, opset=13),
    Case("Softmax", CUBE, opset=13, axis=1),
    Case("Softmax", EXTREME, expect=f32([[0, 0, 1], [0, 0.5, 0.5]])),
    Case("Softmax", uniform(2, 0), expect=uniform(2, 0)),
    Case("Softmax", CUBE, axis=3, error="axis 3 is out of range for rank 3"),
    Case("LogSoftmax", CUBE, opset=11, expect=np.log(softmax(CUBE, (1, 2)))),
    Case("LogSoftmax", CUBE, axis=0),
    Case("LogSoftmax", EXTREME, expect=f32([[-2e4, -1e4, 0], [-INF, -np.log(2), -np.log(2)]])),
    Case("Hardmax", f32([[[1, 3], [3, 2]]]), opset=11, expect=f32([[[0, 1], [0, 0]]])),
    Case("Hardmax", CUBE, axis=-2),
    Case("Hardmax", uniform(2, 0), expect=uniform(2, 0)),
    Case("SwiGLU", X, -X, opset=28, alpha=0.5, expect=lambda a, b: a / (1 + np.exp(-a / 2)) * b),
    Case("GeGLU", f32([-1, 0, 2]), f32([2, 3, 4]), opset=29, expect=f32([-0.3173105, 0, 7.817999])),
    Case("GeGLU", X, X[0], opset=29, error="B must"),
]
