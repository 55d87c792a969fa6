import pickle
import threading

import numpy as np
import pytest
from onnx.helper import make_node

import flatrun
from tests.harness.program import assert_same, declare
from tests.python.support import SEVEN, onnx_file

RANDOM = np.random.default_rng(0)
WEIGHTS = RANDOM.normal(0, 1, (64, 64)).astype(np.float32)
ROWS = RANDOM.normal(0, 1, (20, 64)).astype(np.float32)


@pytest.fixture
def product(empty_folder):
    nodes = [make_node("MatMul", ["x", "w"], ["y"])]
    return flatrun.load(onnx_file(nodes, [declare("x", ["batch", 64])], ["y"], {"w": WEIGHTS}))


@pytest.mark.parametrize("to", ["int8", "int4", "fp16"])
def test_the_copy_still_reads_a_seven(digits, to):
    copy = digits.quantized(to)
    copy.save("copy.fb")
    for model in copy, flatrun.load("copy.fb"), pickle.loads(pickle.dumps(copy)):
        assert_same(model.run({"image": SEVEN})["digit"], [7])


@pytest.mark.parametrize("inputs", [{"x": ROWS}, [{"x": ROWS[:5]}, {"x": ROWS[5:].tolist()}]])
def test_progress_and_the_report(product, inputs):
    steps, reports = [], []
    copy = product.quantized("int8", inputs, progress=lambda *step: steps.append(step), report=reports.append)
    assert ("quantising", 1, 1) in steps
    (report,) = reports
    assert report.weights == (flatrun.WeightReport("w", 64 * 64, "int8", "calibrated"),)
    exact = ROWS @ WEIGHTS
    error = np.linalg.norm(copy.run({"x": ROWS})["y"] - exact) / np.linalg.norm(exact)
    assert report.errors == {"y": pytest.approx(error, rel=1e-3)}
    assert f"error of y: {error:.2%}" in str(report)


def test_mistakes(product):
    with pytest.raises(flatrun.InvalidArgumentError, match="must be int8, int4 or fp16, found 'int3'"):
        product.quantized("int3")
    with pytest.raises(flatrun.InvalidArgumentError, match="input 'x': expected finite numbers"):
        product.quantized("int8", {"x": ROWS * np.nan})
    with pytest.raises(flatrun.InvalidArgumentError, match="no samples"):
        product.quantized("int8", [])
    with pytest.raises(TypeError, match="must be a mapping"):
        product.quantized("int8", ROWS)


def test_it_can_be_stopped(product):
    with pytest.raises(ZeroDivisionError):
        product.quantized("int4", progress=lambda *_: 1 / 0)
    with pytest.raises(flatrun.TimeoutError):
        product.quantized("int4", timeout=0)
    cancel = threading.Event()
    cancel.set()
    with pytest.raises(flatrun.CancelledError):
        product.quantized("int4", cancel=cancel)
