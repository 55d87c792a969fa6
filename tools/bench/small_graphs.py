"""ONNX graphs that are written node by node, with seeded random weights."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

OPSET = 17
IR_VERSION = 8


class Graph:
    """Has one input, `input`. Its output is that of the last node."""

    def __init__(self, shape: Sequence[int | str], element_type: int = TensorProto.FLOAT) -> None:
        self.input = helper.make_tensor_value_info("input", element_type, shape)
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.random = np.random.default_rng(0)

    def constant(self, array: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def op(self, op: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        result = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, names, [result], **attributes))
        return result

    def weights(self, *shape: int, fan_in: int = 1) -> np.ndarray:
        """Scaled so that a sum of `fan_in` products keeps the size of its input."""
        return self.random.normal(0, fan_in**-0.5, shape).astype(np.float32)

    def dense(self, x: str, inputs: int, outputs: int) -> str:
        product = self.op("MatMul", x, self.weights(inputs, outputs, fan_in=inputs))
        return self.op("Add", product, self.weights(outputs, fan_in=inputs))

    def lstm(self, x: str, inputs: int, units: int, directions: int) -> str:
        """From [steps, batch, inputs] to [steps, directions, batch, units]."""
        weights = [self.weights(directions, 4 * units, width, fan_in=width) for width in (inputs, units)]
        bias = self.weights(directions, 8 * units, fan_in=units)
        direction = "bidirectional" if directions == 2 else "forward"
        return self.op("LSTM", x, *weights, bias, hidden_size=units, direction=direction)

    def save(self, path: Path) -> None:
        self.nodes[-1].output[0] = "output"
        output = helper.make_tensor_value_info("output", TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, path.stem, [self.input], [output], self.constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)
        path.write_bytes(model.SerializeToString())


def mlp() -> Graph:
    graph, x = Graph(["batch", 16]), "input"
    for inputs, outputs in pairwise([16, 32, 32]):
        x = graph.op("Relu", graph.dense(x, inputs, outputs))
    graph.dense(x, 32, 4)
    return graph


def lenet() -> Graph:
    """The layers of Deeplearning4j's LeNet for MNIST."""
    graph = Graph(["batch", 784])
    x = graph.op("Reshape", "input", np.array([-1, 1, 28, 28]))
    for inputs, outputs in pairwise([1, 20, 50]):
        fan_in = 25 * inputs
        x = graph.op(
            "Conv", x, graph.weights(outputs, inputs, 5, 5, fan_in=fan_in), graph.weights(outputs, fan_in=fan_in)
        )
        x = graph.op("MaxPool", graph.op("Relu", x), kernel_shape=[2, 2], strides=[2, 2])
    x = graph.op("Relu", graph.dense(graph.op("Flatten", x), 800, 500))
    graph.op("Softmax", graph.dense(x, 500, 10))
    return graph


def small_lstm() -> Graph:
    """The sizes of Deeplearning4j's sequence classifier: 3 steps of 60 features, 7 units, 6 classes.

    Its peepholes are left out, since OpenVINO ignores them.
    """
    graph = Graph(["batch", 3, 60])
    x = graph.lstm(graph.op("Transpose", "input", perm=[1, 0, 2]), 60, 7, directions=1)
    graph.op("Softmax", graph.dense(graph.op("ReduceMean", x, axes=[0, 1], keepdims=0), 7, 6))
    return graph


def lstm_tagger(vocabulary: int, units: int = 256, tags: int = 17) -> Graph:
    """An embedding, two bidirectional layers, and a score for each token and tag."""
    graph = Graph(["batch", "length"], TensorProto.INT64)
    x = graph.op("Gather", graph.weights(vocabulary, units), graph.op("Transpose", "input"))
    for inputs in units, 2 * units:
        x = graph.op("Transpose", graph.lstm(x, inputs, units, directions=2), perm=[0, 2, 1, 3])
        x = graph.op("Reshape", x, np.array([0, 0, -1]))
    graph.dense(graph.op("Transpose", x, perm=[1, 0, 2]), 2 * units, tags)
    return graph
