"""--batch-size gives the result of one run, in batches where that is sure to be the same."""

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


def run_unbatched(model, inputs, *flags):
    """The results of a call that must warn that it runs all rows at once."""
    done = call("run", model, *feed(inputs), "--save", "results.npz", *flags)
    assert (done.returncode, "running all rows at once" in done.stderr) == (0, True), done.stderr
    with np.load("results.npz") as results:
        return dict(results)


@pytest.mark.parametrize("size", ["1", "2", "4", "6"])
def test_batches_give_the_whole_result(model, size):
    inputs = {"x": np.arange(12, dtype=np.float32).reshape(6, 2)}
    assert_same(
        run(model, inputs, "--output", "y", "--batch-size", size)["y"], run(model, inputs, "--output", "y")["y"]
    )


def test_an_input_that_all_rows_share_is_not_split(model):
    inputs = {"x": np.arange(14, dtype=np.float32).reshape(7, 2), "b": np.float32([1, 2, 3])}
    assert "at once" not in call("run", model, *feed(inputs), "--batch-size", "2").stderr
    assert_same(run(model, inputs, "--batch-size", "2")["z"], run(model, inputs)["z"])


def test_batches_let_a_model_of_one_row_take_many():
    Path("x.csv").write_text("1,2,3\n4,5,6\n")
    model = echo(SCORES, shape=[1, 3])
    assert "[4, 5, 6]" in output("run", model, "--input", "x.csv", "--batch-size", "1")


def test_an_output_without_rows_cannot_be_batched():
    model = save(make_model([make_node("ReduceSum", ["x"], ["y"], keepdims=0)], [declare("x", ["n"])], ["y"]))
    message = failure("run", model, "--input", "[1,2,3]", "--batch-size", "2", "--allow-mixed-rows")
    assert "cannot run in batches: the output 'y'" in message


def test_batches_whose_results_differ_in_shape_cannot_be_joined():
    model = save(parse("g (float[N,2] x) => (float[] y) { t = Transpose (x)  y = MatMul (x, t) }"))
    message = failure("run", model, *feed({"x": ROWS}), "--batch-size", "4", "--allow-mixed-rows")
    assert "rows 4 to 5: cannot join the batches of the output 'y': expected float32[2, 4], found" in message


@pytest.mark.parametrize("size", ["1", "2", "3"])
@pytest.mark.parametrize(
    "body",
    [
        "y = Softmax <axis = 0> (x)",
        "m = ReduceMax (x)  y = Sub (x, m)",
        "t = Transpose (x)  y = MatMul (t, x)",
        "y = ReduceSum (x)",
        # Rows change each other by less than 1%, or only where an element is large.
        "m = ReduceMax (x)  k = Constant <value_float = 0.001> ()  d = Mul (m, k)  y = Sub (x, d)",
        "m = ReduceMin (x)  k = Constant <value_float = -1.0> ()  d = Min (m, k)  y = Sub (x, d)",
    ],
)
def test_a_model_that_mixes_rows_runs_them_at_once(body, size):
    model = save(parse(f"g (float[N,2] x) => (float[] y) {{ {body} }}"))
    assert_same(run_unbatched(model, {"x": ROWS}, "--batch-size", size)["y"], run(model, {"x": ROWS})["y"])


def test_mixing_may_be_allowed():
    model = save(parse("g (float[N,2] x) => (float[] y) { m = ReduceMax (x)  y = Sub (x, m) }"))
    expected = np.concatenate([batch - batch.max() for batch in np.split(ROWS, 2)])
    assert_same(run(model, {"x": ROWS}, "--batch-size", "3", "--allow-mixed-rows")["y"], expected)


def test_a_weight_that_is_fed_goes_whole_into_each_batch(model):
    inputs = {"x": ROWS, "w": ROWS.reshape(4, 3)[:2]}
    results = run(model, inputs, "--output", "product", "--batch-size", "1")
    assert_same(results["product"], ROWS @ inputs["w"], 1e-6)


def test_a_terminal_gets_a_progress_bar():
    screen, terminal = pty.openpty()
    done = call("run", echo(SCORES), *feed({"x": SCORES}), "--batch-size", "1", stderr=terminal)
    os.close(terminal)
    shown = os.read(screen, 9999).decode()
    os.close(screen)
    assert done.returncode == 0
    assert f"[{'#' * 15}{' ' * 15}] 1 of 2 rows" in shown
    assert shown.endswith("\r\x1b[K")
