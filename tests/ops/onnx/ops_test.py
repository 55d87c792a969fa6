"""Runs the tables of cases, which are laid out like ops/onnx."""

import re

import numpy as np
import pytest
from onnx import AttributeProto, helper
from onnx.reference import ReferenceEvaluator

from tests.harness.program import assert_same, failure, feed, output, run, save
from tests.ops.onnx.case import Case, all_cases, f32, model_of, output_names, values

CASES = all_cases()
TOLERANCES = {np.dtype(np.float16): 4e-3, np.dtype(np.float32): 2e-5, np.dtype(np.float64): 1e-7}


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


def test_an_empty_list_stands_for_a_window_s_default():
    case = Case("Conv", f32([[[1, 2, 4]]]), f32([[[1, 10]]]))
    model = model_of(case)
    for name in "pads", "strides", "dilations":
        model.graph.node[0].attribute.append(helper.make_attribute(name, [], attr_type=AttributeProto.INTS))
    assert_same(run(save(model), values(case, "x"))["fed0"], f32([[[21, 42]]]))


def test_every_op_has_a_case():
    listed = {line.split()[1] for line in output("ops").splitlines() if line.startswith("onnx ")}
    needing_a_graph = {
        op for op in listed if re.fullmatch(r"onnx\.(If|Loop|Scan|Optional.*|Sequence.*|.*(To|From)Sequence)", op)
    }
    assert listed - needing_a_graph == {case.label for case in CASES if not case.error}  # tests/onnx has the others
