"""Small models. Each function writes a file, and returns its path."""

from pathlib import Path

import numpy as np
from onnx import helper
from onnx.helper import make_node

from tests.harness.program import declare, make_model, save
from tests.server import flat

FOREVER = np.int64(2**62)
COUNTER_ID = 9
COUNTING = [
    "enter zero > start",
    "merge start next > i",
    "less i limit > below",
    "loop_cond below > go",
    "switch i go > done body",
    "add body one > grown",
    "next_iteration grown > next",
    "exit done > count",
]


def scale(factor=2, path="scale.onnx", width=2):
    """y = x * factor, and z = -y."""
    nodes = [make_node("Mul", ["x", "factor"], ["y"]), make_node("Neg", ["y"], ["z"])]
    model = make_model(nodes, [declare("x", ["batch", width])], ["y", "z"], {"factor": np.full(width, factor, "f")})
    return save(model, path)


def echo():
    """y = x, of any dtype and shape."""
    nodes = [make_node("Identity", ["x"], ["y"])]
    return save(make_model(nodes, [helper.make_empty_tensor_value_info("x")], ["y"]), "echo.onnx")


def one_op(op, inputs=("x",), constants=None, **attributes):
    nodes = [make_node(op, inputs, ["y"], **attributes)]
    return save(make_model(nodes, [helper.make_empty_tensor_value_info("x")], ["y"], constants, 17), "op.onnx")


def lookup():
    """y = x[index]."""
    inputs = [declare("x", ["rows"]), declare("index", ["count"], np.int64)]
    return save(make_model([make_node("Gather", ["x", "index"], ["y"])], inputs, ["y"]), "lookup.onnx")


def counter():
    """Counts up to `limit` in a loop. With FOREVER, it holds a worker until it is stopped."""
    constants = {"zero": np.int64(0), "one": np.int64(1)}
    content = flat.graph(COUNTER_ID, {"limit": np.int64}, constants, COUNTING, ["count"], flat.EXPLICIT)
    Path("counter.fb").write_bytes(content)
    return "counter.fb"
