"""Single ops, without a model."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import SupportsFloat, SupportsIndex

from numpy.typing import DTypeLike

from flatrun import _native
from flatrun._arrays import Array, TensorLike, int64s, name_of


@dataclass(frozen=True, kw_only=True)
class OpInfo:
    dialect: str  # "samediff", "legacy" (SameDiff's numbered ops) or "onnx"
    name: str
    aliases: tuple[str, ...]


def evaluate(
    op: str,
    /,
    *inputs: TensorLike,
    ints: Iterable[SupportsIndex] = (),
    floats: Iterable[SupportsFloat] = (),
    bools: Iterable[bool] = (),
    dtypes: Iterable[DTypeLike] = (),
) -> list[Array]:
    """Runs a named SameDiff op with its positional arguments, and returns its results. It plans on every call."""
    return _native.evaluate(
        op, inputs, int64s(ints), list(map(float, floats)), list(map(bool, bools)), list(map(name_of, dtypes))
    )


def supported_ops() -> list[OpInfo]:
    """The ops that a model may use. `evaluate` takes those of the dialect "samediff"."""
    return [
        OpInfo(dialect=dialect, name=name, aliases=tuple(aliases)) for dialect, name, aliases in _native.supported_ops()
    ]
