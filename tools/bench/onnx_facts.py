"""What ONNX Runtime can tell of a model: the names of its free axes, and how much arithmetic it does."""

from __future__ import annotations

import json
from dataclasses import dataclass
from math import prod
from pathlib import Path

from harness import Feeds
from peers import Axes

Shapes = list[list[int]]


def multiply_adds(op: str, inputs: Shapes, outputs: Shapes) -> int:
    """By the op's definition, whatever an engine makes of it."""
    match op:
        case "Conv":
            return prod(outputs[0]) * prod(inputs[1][1:])
        case "ConvTranspose":
            return prod(inputs[0]) * prod(inputs[1][1:])
        case "MatMul":
            return prod(outputs[0]) * inputs[0][-1]
        case "Gemm":
            return outputs[0][0] * prod(inputs[1])
        case "LSTM" | "GRU" | "RNN":
            return prod(inputs[0][:2]) * (prod(inputs[1]) + prod(inputs[2]))
    return 0


@dataclass(frozen=True)
class Facts:
    gflop: float  # of the convolutions, products and recurrences, for the inputs that were given
    declared: dict[str, list[int | str]]  # each input's shape

    def axes(self, feeds: Feeds) -> Axes:
        return {
            axis: extent
            for name, array in feeds.items()
            for axis, extent in zip(self.declared[name], array.shape, strict=True)
            if isinstance(axis, str)
        }


def examine(model: Path, feeds: Feeds, scratch: Path) -> Facts:
    """Runs the graph as it is written, and reads each node's shapes from the profile."""
    import onnxruntime  # after peers, which turns its telemetry off

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.disable_prepacking", "1")  # the profile leaves packed weights out
    options.enable_profiling = True
    options.profile_file_prefix = str(scratch / "profile")
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    session.run(None, feeds)
    total = 0
    for event in json.loads(Path(session.end_profiling()).read_text()):
        if "input_type_shape" in (node := event["args"]):
            inputs, outputs = (
                [shape for typed in node[key] for shape in typed.values()]
                for key in ("input_type_shape", "output_type_shape")
            )
            total += multiply_adds(node["op_name"], inputs, outputs)
    return Facts(2 * total / 1e9, {given.name: given.shape for given in session.get_inputs()})
