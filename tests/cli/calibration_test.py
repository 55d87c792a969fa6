"""The command `quantize`: the data and the paths that it is given."""

from pathlib import Path

import numpy as np
import pytest
from onnx.helper import make_node

from tests.harness.program import declare, failure, feed, make_model, output, save

RANDOM = np.random.default_rng(0)
WEIGHTS = {"w": RANDOM.normal(0, 1, (64, 64)).astype(np.float32)}
ROWS = RANDOM.normal(0, 1, (12, 64))
QUANTIZE = "quantize", "model.onnx", "out.fb", "--to", "int8"


def write_model(shape):
    nodes = [make_node("Add", ["x", "shift"], ["shifted"]), make_node("MatMul", ["shifted", "w"], ["y"])]
    save(make_model(nodes, [declare("x", shape), declare("shift", [64])], ["y"], WEIGHTS))


@pytest.mark.parametrize(
    ("declared", "given"),
    [(["n", 64], (12, 64)), ([1, 64], (12, 64)), ([4, 64], (12, 64)), ([1, 64], (12, 1, 64)), ([64], (12, 64))],
)
def test_every_sample_counts_whatever_batch_the_model_takes(declared, given):
    """The last sample is the largest, so a range that missed it would clip it. The data is float64."""
    write_model(declared)
    rows = ROWS * np.array([1] * 11 + [3])[:, None]
    report = output(*QUANTIZE, *feed({"x": rows.reshape(given), "shift": np.zeros(64)}))
    assert "calibrated" in report
    assert float(report.split("y: ")[1].split("%")[0]) < 3


def test_a_missing_cache_is_empty():
    nodes = [make_node("Concat", ["past_keys", "x"], ["keys"], axis=1), make_node("MatMul", ["keys", "w"], ["y"])]
    inputs = [declare("x", ["batch", "length", 64]), declare("past_keys", ["batch", "past", "width"])]
    save(make_model(nodes, inputs, ["y"], WEIGHTS))
    assert "calibrated" in output(*QUANTIZE, *feed({"x": ROWS.reshape(3, 4, 64)}))
    assert "on the fly" in output(*QUANTIZE)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (
            {"x": np.where(np.arange(12)[:, None] == 1, np.nan, ROWS)},
            "input 'x': expected finite numbers, found nan at element 64",
        ),
        ({"x": ROWS * np.inf}, "input 'x': expected finite numbers, found inf"),
        ({"x": ROWS[:0]}, "input 'x': expected at least one sample, found the shape [0, 64]"),
        ({"x": ROWS[:, :63]}, "input 'x': expected samples of the shape [4, 64]"),
        ({"x": ROWS[:7]}, "along axis 0, found [7, 64]"),
        ({"x": ROWS, "shift": ROWS[:5]}, "'shift' has 5 samples, and 'x' has 3"),
        ({"X": ROWS}, "no tensor named 'X'"),
        ({}, "input 'x' is missing"),
    ],
)
def test_bad_data_is_named(data, words):
    write_model([4, 64])
    assert words in failure(*QUANTIZE, *feed({"shift": np.zeros(64)} | data))
    assert not Path("out.fb").exists()


def test_a_run_that_fails_is_named():
    save(make_model([make_node("Gather", ["w", "ids"], ["y"])], [declare("ids", [1], np.int64)], ["y"], WEIGHTS))
    message = failure(*QUANTIZE, *feed({"ids": np.int64([0, 1, 64])}))
    assert "calibration run 3 of 3" in message
    assert not Path("out.fb").exists()


def test_it_asks_for_data_if_it_cannot_make_any_up():
    write_model(None)
    assert "needs calibration data" in failure(*QUANTIZE)
    assert "calibrated" in output(*QUANTIZE, *feed({"x": ROWS, "shift": np.zeros(64)}))


def test_no_file_is_lost():
    write_model([1, 64])
    flags = "--to", "int8", *feed({"x": ROWS, "shift": np.zeros(64)})
    output("convert", "model.onnx", "model.fb")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert "would write over the model" in failure("quantize", "model.onnx", "model.onnx", *flags)
    assert "would write over the model" in failure("quantize", "model.fb", "./model.fb", *flags)
    assert "would write over an input" in failure("quantize", "model.onnx", "inputs.npz", *flags)
    assert "this is an ONNX model" in failure("quantize", "model.fb", "model.onnx", *flags)
    assert "no/out.fb: cannot write" in failure("quantize", "model.fb", "no/out.fb", *flags)
    assert "time" in failure("quantize", "model.onnx", "model.fb", *flags, "--timeout", "1e-9")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_the_format_must_be_given():
    assert "--to is required" in failure("quantize", "model.onnx", "out.fb", status=2)
    assert "int3" in failure("quantize", "model.onnx", "out.fb", "--to", "int3", status=2)
