"""What the tables of cases are written with, and the model that a case stands for."""

from importlib import import_module
from pathlib import Path

import numpy as np
from onnx import defs, helper

from tests.harness.program import declare, make_model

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


def input_names(case, prefix):
    return ["" if value is None else f"{prefix}{index}" for index, value in enumerate(case.inputs)]


def output_names(case, prefix):
    return [f"{prefix}{index}" for index in range(case.outputs)]


def values(case, prefix):
    return {name: value for name, value in zip(input_names(case, prefix), case.inputs, strict=True) if name}


def defaults(case):
    """The attributes that the case leaves out, as its op's schema has them. ONNX Runtime saves models with them all."""
    if not defs.has(case.op, case.opset, case.domain):
        return []
    attributes = defs.get_schema(case.op, case.opset, case.domain).attributes
    return [
        each.default_value
        for name, each in attributes.items()
        if each.default_value.type and name not in case.attributes
    ]


def model_of(case):
    """Has the node twice: with every input fed, and with its defaults written out and all inputs but the first as
    constants, which get packed or folded.
    """
    fed = input_names(case, "x")
    wirings = {"fed": fed, "stored": fed[:1] + input_names(case, "c")[1:]}
    nodes = [
        helper.make_node(case.op, ins, output_names(case, key), domain=case.domain, **case.attributes)
        for key, ins in wirings.items()
    ]
    if case.opset <= defs.onnx_opset_version():  # a later opset may have other defaults
        nodes[1].attribute.extend(defaults(case))
    model = make_model(
        nodes,
        [declare(name, value.shape, value.dtype) for name, value in values(case, "x").items()],
        [name for key in wirings for name in output_names(case, key)],
        values(case, "c"),
        21 if case.domain else case.opset,
    )
    if case.domain:
        model.opset_import.append(helper.make_opsetid(case.domain, case.opset))
    return model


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


def f16(values):
    return np.array(values, np.float16)


def i32(values):
    return np.array(values, np.int32)


def i64(values):
    return np.array(values, np.int64)


def all_cases():
    """The CASES of every *_cases.py in this folder and below it."""
    folder = Path(__file__).parent
    tables = [".".join(path.relative_to(folder).with_suffix("").parts) for path in sorted(folder.rglob("*_cases.py"))]
    return [case for table in tables for case in import_module(f"{__package__}.{table}").CASES]
