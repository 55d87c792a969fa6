"""Random QDQ networks give the same bytes in integers as in plain floats.

Every scale is a power of two and every sum is below 2^24, so float32 makes no rounding of its own.
"""

import numpy as np
import pytest
from onnx.helper import make_node

from tests.harness.program import assert_same, declare, make_model, run, save


class Network:
    """Each method adds a layer to the image `x`, and returns the result's name and shape."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.nodes, self.constants = [], {}

    def pick(self, *options):
        return options[self.random.integers(len(options))]

    def constant(self, value):
        name = f"c{len(self.constants)}"
        self.constants[name] = value
        return name

    def node(self, op, *inputs, **attributes):
        self.nodes.append(make_node(op, inputs, [f"t{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def integers(self, dtype, shape, spread):
        middle = 128 if dtype == np.uint8 else 0
        return np.clip(self.random.normal(middle, spread, shape), middle - 128, middle + 127).astype(dtype)

    def rounded(self, x):
        scale = self.constant(np.float32(self.pick(1 / 16, 1 / 32, 1 / 32)))
        zero = self.constant(self.integers(self.pick(np.uint8, np.uint8, np.int8), (), self.pick(0, 0, 50)))
        return self.node("DequantizeLinear", self.node("QuantizeLinear", x, scale, zero), scale, zero)

    def weights(self, shape, axis, depth):
        dtype, spread = self.pick(np.int8, np.int8, np.uint8), self.pick(8, 30, 90)
        channels = self.pick((), (shape[axis],))
        scale = np.exp2(self.random.integers(-1, 1, channels) - np.round(np.log2(spread * depth**0.5)))
        parts = self.integers(dtype, shape, spread), np.float32(scale), self.integers(dtype, channels, self.pick(0, 9))
        return self.node("DequantizeLinear", *map(self.constant, parts), axis=axis)

    def offsets(self, *shape):
        return self.constant(np.float32(self.random.integers(-16, 16, shape) / 16))

    def window(self, shape, largest_dilation):
        size = self.pick(1, 2, 3, 3, 3, 5)
        stride, dilation = self.pick(1, 1, 2), self.pick(1, 1, 1, largest_dilation)
        span = (size - 1) * dilation + 1
        pads = [self.pick(0, size // 2, size // 2) for _ in range(4)]
        if min(shape[2:]) < span:
            size, span, pads = 1, 1, [0] * 4
        extents = [(shape[2 + i] + pads[i] + pads[2 + i] - span) // stride + 1 for i in (0, 1)]
        return {"kernel_shape": [size] * 2, "strides": [stride] * 2, "dilations": [dilation] * 2, "pads": pads}, extents

    def conv(self, x, shape):
        channels = shape[1]
        groups = self.pick(1, 1, 1, channels, 2 - channels % 2)
        filters = channels if groups == channels > 1 else groups * self.pick(3, 8, 16, 20, 32)
        window, extents = self.window(shape, 2)
        size = window["kernel_shape"][0]
        weights = self.weights((filters, channels // groups, size, size), 0, channels // groups * size**2)
        return self.node("Conv", x, weights, self.offsets(filters), group=groups, **window), (
            shape[0],
            filters,
            *extents,
        )

    def dense(self, x, shape):
        columns = self.pick(5, 16, 23)
        return self.node("MatMul", x, self.weights((shape[3], columns), 1, shape[3])), (*shape[:3], columns)

    def max_pool(self, x, shape):
        window, extents = self.window(shape, 1)
        return self.node("MaxPool", x, **window), (*shape[:2], *extents)

    def residual(self, x, shape):
        branch = self.node("Conv", x, self.weights((shape[1], shape[1], 1, 1), 0, shape[1]))
        return self.node(self.pick("Add", "Mul", "Sub"), self.rounded(branch), x), shape

    def gate(self, x, shape):
        peaks = self.rounded(self.node("GlobalMaxPool", x))
        return self.node(self.pick("Add", "Mul"), *self.pick((x, peaks), (peaks, x))), shape

    def affine(self, x, shape):
        return self.node("Add", self.node("Mul", x, self.offsets(shape[1], 1, 1)), self.offsets(shape[1], 1, 1)), shape

    def concat(self, x, shape):
        axis = self.pick(1, 1, 2)
        joined = self.node("Concat", x, self.rounded(self.node("Neg", x)), axis=axis)
        return joined, tuple(2 * extent if i == axis else extent for i, extent in enumerate(shape))

    def pad(self, x, shape):
        padded = self.node("Pad", x, self.constant([0, 0, 1, 0, 0, 0, 2, 1]), mode=self.pick("constant", "edge"))
        return padded, (*shape[:2], shape[2] + 3, shape[3] + 1)

    def upsample(self, x, shape):
        return self.node("Resize", x, "", self.constant(np.float32([1, 1, 2, 1]))), (*shape[:2], 2 * shape[2], shape[3])

    def turn(self, x, shape):
        return self.node("Transpose", x, perm=[0, 3, 1, 2]), (shape[0], shape[3], shape[1], shape[2])

    def activate(self, x):
        x = self.pick(lambda: x, lambda: x, lambda: self.rounded(x))()
        bounds = self.constant(np.float32(-0.5)), self.constant(np.float32(1.5))
        op, inputs, attributes = self.pick(
            ("Identity", (), {}), ("Relu", (), {}), ("Clip", bounds, {}), ("LeakyRelu", (), {"alpha": 0.25})
        )
        return self.node(op, x, *inputs, **attributes)


@pytest.mark.parametrize("seed", range(60))
def test_integers_give_the_bytes_that_floats_give(seed):
    network = Network(seed)
    shape = network.pick(1, 2), network.pick(3, 16, 18, 32), network.pick(1, 7, 16), network.pick(5, 12, 16)
    image = network.random.standard_normal(shape, np.float32)
    x, outputs = network.rounded("x"), []
    for _ in range(4):
        names = *["conv"] * 5, "dense", "max_pool", "residual", "gate", "affine", "concat", "pad", "upsample", "turn"
        x, shape = getattr(network, network.pick(*names))(x, shape)
        x = network.rounded(network.activate(x))
        outputs += network.pick([], [], [], [x])
    model = save(make_model(network.nodes, [declare("x", image.shape)], sorted({x, *outputs}), network.constants))
    expected = run(model, {"x": image}, "--no-optimize")
    assert expected[x].shape == shape
    for name, found in run(model, {"x": image}, "--threads", network.pick("1", "3")).items():
        assert_same(found, expected[name])
