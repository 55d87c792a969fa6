"""Ops that are written in Python."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from flatrun._arrays import Array, TensorLike, dtype_named, int64s, name_of


class TensorType(NamedTuple):
    dtype: np.dtype[Any]
    shape: tuple[int, ...]


@dataclass(frozen=True, kw_only=True)
class CustomNode:
    """A node that uses a custom op."""

    name: str
    # An ONNX node's. Numbers and strings are vectors, even if there is just one.
    attributes: Mapping[str, Array]
    # A SameDiff node's arguments.
    ints: Sequence[int]
    floats: Sequence[float]
    bools: Sequence[bool]
    dtypes: Sequence[np.dtype[Any]]


@dataclass(frozen=True)
class CustomOp:
    """An op of your own, which takes the place of a built-in op of that name.

    `name` is "com.example.Gelu" for the ONNX op Gelu of the domain com.example. `infer` gives each result's dtype and
    shape, when the model is planned for new shapes. `compute` gets copies of the inputs, and returns a list of results
    with exactly those types. Both may be called from several threads at once.
    """

    name: str
    infer: Callable[[CustomNode, list[TensorType]], Sequence[tuple[DTypeLike, Sequence[int]]]]
    compute: Callable[[CustomNode, list[Array]], Sequence[TensorLike]]


def node_from(fields: tuple[Any, ...]) -> CustomNode:
    name, attributes, ints, floats, bools, dtype_names = fields
    dtypes = [dtype_named(dtype) for dtype in dtype_names]
    return CustomNode(name=name, attributes=attributes, ints=ints, floats=floats, bools=bools, dtypes=dtypes)


def require_list(answer: object, function: str) -> None:
    if not isinstance(answer, list | tuple) or isinstance(answer, TensorType):
        raise TypeError(f"{function} must return a list with one item for each result, found {type(answer).__name__}")


class Adapter:
    """A custom op as the native module calls it: on plain values."""

    def __init__(self, op: CustomOp) -> None:
        if not (isinstance(op, CustomOp) and callable(op.infer) and callable(op.compute)):
            raise TypeError(f"expected a CustomOp with two functions, found {op!r:.200}")
        self.op = op
        self.name = op.name

    def infer(self, node: tuple[Any, ...], inputs: list[tuple[str, list[int]]]) -> list[tuple[str, list[int]]]:
        types = [TensorType(dtype_named(dtype), tuple(shape)) for dtype, shape in inputs]
        results = self.op.infer(node_from(node), types)
        require_list(results, "infer")
        return [(name_of(dtype), int64s(shape)) for dtype, shape in results]

    def compute(self, node: tuple[Any, ...], inputs: list[Array]) -> Sequence[TensorLike]:
        results = self.op.compute(node_from(node), inputs)
        require_list(results, "compute")
        return results
