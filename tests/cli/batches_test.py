"""--batch-size gives the result of one run, or says why it cannot."""

import os
import pty
from pathlib import Path

import numpy as np
import pytest
from onnx.helper import make_node

from tests.harness.program import assert_same, call, declare, echo, failure, feed, make_model, output, run, save
from tests.onnx.graphs import parse

SCORES = np.float32([[0.1, 0.7, 0.2], [0.5, 0.25, 0.25]])
ROWS = np.random.default_rng(0).normal(size=(6, 2)).astype(np.float32)


def test_batches_give_the_whole_result(model):
    inputs = {"x": np.arange(14, dtype=np.float32).reshape(7, 2), "b": np.float32([1, 2, 3])}
    assert_same(run(model, inputs, "--batch-size", "2")["z"], run(model, inputs)["z"])


def test_batches_let_a_model_of_one_row_take_many():
    Path("x.csv").write_text("1,2,3\n4,5,6\n")
    model = echo(SCORES, shape=[1, 3])
    assert "[4, 5, 6]" in output("run", model, "--input", "x.csv", "--batch-size", "1")


def test_an_output_without_rows_cannot_be_batched():
    model = save(make_model([make_node("ReduceSum", ["x"], ["y"], keepdims=0)], [declare("x", ["n"])], ["y"]))
    assert "cannot run in batches: the output 'y'" in failure("run", model, "--input", "[1,2,3]", "--batch-size", "2")


@pytest.mark.parametrize("size", ["1", "2", "3"])
@pytest.mark.parametrize(
    "body",
    ["y = Softmax <axis = 0> (x)", "m = ReduceMax (x)  y = Sub (x, m)", "t = Transpose (x)  y = MatMul (t, x)"],
)
def test_a_model_that_mixes_rows_is_refused(body, size):
    model = save(parse(f"g (float[N,2] x) => (float[] y) {{ {body} }}"))
    assert "cannot run in batches: the output 'y'" in failure("run", model, *feed({"x": ROWS}), "--batch-size", size)


def test_one_result_for_all_rows_is_not_taken_for_that_of_a_row():
    model = save(parse("g (float[N,2] x) => (float[] y) { y = ReduceSum (x) }"))
    assert "run together" in failure("run", model, *feed({"x": ROWS}), "--batch-size", "1")


def test_mixing_may_be_allowed():
    model = save(parse("g (float[N,2] x) => (float[] y) { m = ReduceMax (x)  y = Sub (x, m) }"))
    expected = np.concatenate([batch - batch.max() for batch in np.split(ROWS, 2)])
    assert_same(run(model, {"x": ROWS}, "--batch-size", "3", "--allow-mixed-rows")["y"], expected)


def test_a_weight_that_is_fed_goes_whole_into_each_batch(model):
    inputs = {"x": ROWS, "w": ROWS.reshape(4, 3)[:2]}
    assert_same(run(model, inputs, "--output", "product", "--batch-size", "1")["product"], ROWS @ inputs["w"], 1e-6)


def test_a_terminal_gets_a_progress_bar():
    screen, terminal = pty.openpty()
    done = call("run", echo(SCORES), *feed({"x": SCORES}), "--batch-size", "1", stderr=terminal)
    os.close(terminal)
    shown = os.read(screen, 9999).decode()
    os.close(screen)
    assert done.returncode == 0
    assert f"[{'#' * 15}{' ' * 15}] 1 of 2 rows" in shown
    assert shown.endswith("\r\x1b[K")
