"""Writing ONNX graphs as expressions."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from onnx import helper

from tests.harness.program import declare, make_model

MICROSOFT_OPS = {"GroupQueryAttention", "MatMulNBits"}


class Graph:
    """`graph.Add(x, 1.0)` adds a node, and gives the name of its result. An operand that is no name is a constant."""

    def __init__(self, dtype: type = np.float32) -> None:
        self.dtype = dtype  # of every constant of floats
        self.nodes: list[Any] = []
        self.inputs: list[Any] = []
        self.outputs: list[Any] = []
        self.constants: dict[str, np.ndarray] = {}

    def __getattr__(self, op: str) -> Callable[..., Any]:
        return partial(self.node, op)

    def node(self, op: str, *operands: Any, results: int = 1, **attributes: Any) -> Any:
        names = [f"{op}_{len(self.nodes)}_{i}" for i in range(results)]
        inputs = [operand if isinstance(operand, str) else self.constant(operand) for operand in operands]
        domain = "com.microsoft" if op in MICROSOFT_OPS else ""
        self.nodes.append(helper.make_node(op, inputs, names, domain=domain, **attributes))
        return names[0] if results == 1 else names

    def constant(self, value: Any) -> str:
        name, array = f"constant_{len(self.constants)}", np.asarray(value)
        self.constants[name] = array.astype(self.dtype) if array.dtype.kind == "f" else array
        return name

    def input(self, name: str, shape: list[int | str], dtype: type | None = None) -> str:
        self.inputs.append(declare(name, shape, dtype or self.dtype))
        return name

    def output(self, name: str, value: str, shape: list[int | str] | None = None, dtype: type | None = None) -> None:
        self.nodes.append(helper.make_node("Identity", [value], [name]))
        self.outputs.append(declare(name, shape, dtype or self.dtype))

    def extent(self, x: str, axis: int) -> str:
        return self.Gather(self.Shape(x), axis)

    def vector(self, *numbers: str | int) -> str:
        return self.Concat(*(self.Unsqueeze(number, [0]) for number in numbers), axis=0)

    def to_bytes(self, opset: int) -> bytes:
        model = make_model(self.nodes, self.inputs, [], self.constants, opset)
        model.graph.output.extend(self.outputs)
        model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
        return model.SerializeToString()
