"""What the tables of cases are written with."""

import numpy as np

INF = np.inf
NAN = np.nan
HUGE = np.iinfo(np.int64).max


class Case:
    """One node. An input of None is left out. An op of another domain has its full name, and `opset` is that domain's.

    The expected results are those of ONNX's reference evaluator, unless `expect` gives them: as an array, a list of
    arrays, or a function of the inputs. `error` is instead a part of the message with which the node is refused.
    """

    def __init__(self, op, *inputs, opset=None, outputs=1, expect=None, error=None, **attributes):
        self.domain, _, self.op = op.rpartition(".")
        self.label = op if self.domain else f"onnx.{op}"
        self.inputs = [None if value is None else np.asarray(value) for value in inputs]
        self.opset = opset or (1 if self.domain else 21)
        self.outputs = outputs
        self.expect = expect
        self.error = error
        self.attributes = attributes

    def __str__(self):
        shapes = ["-" if value is None else f"{value.dtype}{list(value.shape)}" for value in self.inputs]
        attributes = [f"{key}={value}" for key, value in self.attributes.items() if isinstance(value, int | str | list)]
        return f"{self.op}-{self.opset}({', '.join(shapes + attributes)})"


def uniform(*shape, low=-2.0, high=2.0, dtype=np.float32, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(low, high, shape).astype(dtype)


def positive(*shape, **options):
    return uniform(*shape, low=0.5, **options)


def integers(*shape, low=-9, high=10, dtype=np.int32, seed=0):
    return np.random.default_rng([seed, *shape]).integers(low, high, shape).astype(dtype)


def bools(*shape):
    return integers(*shape, low=0, high=2, dtype=bool)


def f32(values):
    return np.array(values, np.float32)


def i32(values):
    return np.array(values, np.int32)


def i64(values):
    return np.array(values, np.int64)
