"""Runs the tables of cases, which are laid out like ops/onnx."""

import re
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from onnx import helper
from onnx.reference import ReferenceEvaluator

from tests.harness.program import assert_same, declare, failure, feed, make_model, output, run, save

TABLES = sorted(Path(__file__).parent.glob("*_cases.py"))
CASES = [case for table in TABLES for case in import_module(f"tests.ops.onnx.{table.stem}").CASES]
TOLERANCES = {np.dtype(np.float16): 4e-3, np.dtype(np.float32): 2e-5, np.dtype(np.float64): 1e-7}


def input_names(case, prefix):
    return ["" if value is None else f"{prefix}{index}" for index, value in enumerate(case.inputs)]


def output_names(case, prefix):
    return [f"{prefix}{index}" for index in range(case.outputs)]


def values(case, prefix):
    return {name: value for name, value in zip(input_names(case, prefix), case.inputs, strict=True) if name}


def model_of(case):
    """Has the node twice: with every input fed, and with all but the first as constants, which get packed or folded."""
    fed = input_names(case, "x")
    wirings = {"fed": fed, "stored": fed[:1] + input_names(case, "c")[1:]}
    model = make_model(
        [
            helper.make_node(case.op, ins, output_names(case, key), domain=case.domain, **case.attributes)
            for key, ins in wirings.items()
        ],
        [declare(name, value.shape, value.dtype) for name, value in values(case, "x").items()],
        [name for key in wirings for name in output_names(case, key)],
        values(case, "c"),
        21 if case.domain else case.opset,
    )
    if case.domain:
        model.opset_import.append(helper.make_opsetid(case.domain, case.opset))
    return model


def expected_results(case):
    with np.errstate(all="ignore"):
        if case.expect is None:
            return ReferenceEvaluator(model_of(case)).run(output_names(case, "fed"), values(case, "x"))
        results = case.expect(*case.inputs) if callable(case.expect) else case.expect
    return results if isinstance(results, list) else [results]


@pytest.mark.parametrize("case", [case for case in CASES if not case.error], ids=str)
def test_results(case):
    model = save(model_of(case))
    expected = [np.asarray(result) for result in expected_results(case)]
    for flags in [], ["--no-optimize"]:
        found = run(model, values(case, "x"), *flags)
        for wiring in "fed", "stored":
            for name, result in zip(output_names(case, wiring), expected, strict=True):
                assert_same(found[name], result, TOLERANCES.get(result.dtype))


@pytest.mark.parametrize("case", [case for case in CASES if case.error], ids=str)
def test_refusal(case):
    message = failure("run", save(model_of(case)), *feed(values(case, "x")))
    assert f"({case.label})" in message
    assert case.error in message


def test_every_op_has_a_case():
    listed = {line.split()[1] for line in output("ops").splitlines() if line.startswith("onnx ")}
    needing_a_graph = {
        op for op in listed if re.fullmatch(r"onnx\.(If|Loop|Scan|Optional.*|Sequence.*|.*(To|From)Sequence)", op)
    }
    assert listed - needing_a_graph == {case.label for case in CASES if not case.error}  # tests/onnx has the others
