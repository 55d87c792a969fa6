"""Values that the native module does not take as they are, and NumPy's names for dtypes."""

import importlib
import operator
from collections.abc import Iterable, Mapping
from typing import Any, Protocol, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from flatrun._errors import InvalidArgumentError


class SupportsDLPack(Protocol):
    def __dlpack__(self) -> Any: ...


Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
TensorLike: TypeAlias = ArrayLike | SupportsDLPack
# A dtype's name, a shape, and the elements: encoded strings, or else one flat array of bytes.
Description: TypeAlias = tuple[str, tuple[int, ...], list[bytes] | Array]

STRING_KINDS = "OSTU"


def dtype_named(name: str) -> np.dtype[Any]:
    if name == "bfloat16":
        try:
            importlib.import_module("ml_dtypes")  # teaches NumPy the name
        except ImportError:
            name = "float32"
    return np.dtype(object if name == "string" else name)


def name_of(dtype_like: DTypeLike) -> str:
    if isinstance(dtype_like, str) and dtype_like in ("bfloat16", "string"):
        return dtype_like
    dtype = np.dtype(dtype_like)
    if dtype.kind in STRING_KINDS:
        return "string"
    if dtype.kind not in "biu" and dtype.name not in ("float16", "bfloat16", "float32", "float64"):
        raise InvalidArgumentError(f"flatrun has no dtype {dtype!s:.80}")
    return dtype.name


def int64s(values: Iterable[SupportsIndex]) -> list[int]:
    ints = [operator.index(value) for value in values]
    for position, value in enumerate(ints):
        if not -(2**63) <= value < 2**63:
            raise InvalidArgumentError(f"the integer at position {position} does not fit in 64 bits")
    return ints


def as_dict(mapping: Mapping[str, Any], what: str) -> dict[str, Any]:
    if not isinstance(mapping, Mapping):
        raise TypeError(f"{what} must be a mapping from tensor names, found {type(mapping).__name__}")
    return dict(mapping)


def array_of_strings(strings: list[str], shape: list[int]) -> Array:
    return np.array(strings, object).reshape(shape)


def encode(element: object) -> bytes:
    if isinstance(element, str):
        return element.encode(errors="surrogateescape")
    if isinstance(element, bytes):
        return bytes(element)
    raise TypeError(f"expected an array of numbers or of strings, found an element of type {type(element).__name__}")


def describe_in_place(array: Array) -> Description:
    return name_of(array.dtype), array.shape, array.reshape(-1).view(np.uint8)


def describe(value: Any) -> Description:
    array = np.asarray(value)
    if array.dtype.kind in STRING_KINDS:
        # From the value again, since NumPy turns a number among strings into one, and drops trailing zero bytes.
        return "string", array.shape, [encode(element) for element in np.asarray(value, object).flat]
    dtype = array.dtype if array.dtype.isnative else array.dtype.newbyteorder()
    return describe_in_place(np.require(array, dtype, ["C_CONTIGUOUS", "ALIGNED"]))


def dlpack_capsule(value: Any) -> object:
    try:
        return value.__dlpack__(max_version=(1, 0))  # earlier versions cannot lend read-only memory
    except TypeError:
        return value.__dlpack__()


def prepare_for_reading(value: object, label: str) -> object:
    """A description, or a DLPack capsule."""
    try:
        if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray | np.generic):
            return dlpack_capsule(value)
        return describe(value)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise InvalidArgumentError(f"{label}: {error!s:.400}") from error


def prepare_for_writing(value: object, label: str) -> Description:
    if not isinstance(value, np.ndarray):
        raise InvalidArgumentError(f"{label} must be a NumPy array, found {type(value).__name__}")
    array = np.asarray(value)
    needs = {
        "numeric": array.dtype.kind not in STRING_KINDS,
        "writable": array.flags.writeable,
        "C-contiguous": array.flags.c_contiguous,
        "aligned": array.flags.aligned,
        "in native byte order": array.dtype.isnative,
    }
    if unmet := [need for need, met in needs.items() if not met]:
        raise InvalidArgumentError(f"{label} must be {' and '.join(unmet)}")
    return describe_in_place(array)
