"""One exception for each kind of error that the library reports."""

import builtins
from typing import NoReturn


class Error(Exception):
    """The base of flatrun's errors. A model stays usable after one."""


class IoError(Error, OSError):
    """A file cannot be opened, read or written."""


class InvalidFileError(Error, ValueError):
    """A file is truncated, corrupt or of another format."""


class UnsupportedError(Error, NotImplementedError):
    """The model is valid, but flatrun does not implement a part of it."""


class InvalidArgumentError(Error, ValueError):
    """A name, dtype, shape, index or op argument cannot work."""


class OutOfMemoryError(Error, MemoryError):
    """The memory limit was reached, or an allocation failed."""


class TimeoutError(Error, builtins.TimeoutError):
    """A run exceeded its timeout."""


class CancelledError(Error, RuntimeError):
    """A run's `cancel` event was set."""


class DeviceError(Error, RuntimeError):
    """The GPU, its driver or its libraries are missing, or have failed."""


class InternalError(Error, RuntimeError):
    """A fault in flatrun, in a library that it calls, or in a custom op."""


def raise_from_custom_op(message: str, cause: BaseException) -> NoReturn:
    if not isinstance(cause, Exception):  # KeyboardInterrupt and SystemExit
        raise cause
    kind = InvalidArgumentError if isinstance(cause, ValueError) else InternalError
    raise kind(f"{message}: {cause!r:.400}") from cause
