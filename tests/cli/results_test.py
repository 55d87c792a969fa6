"""The forms in which `run` gives its results."""

import csv
import json
import os
import pty
from pathlib import Path

import numpy as np
import pytest
from onnx.helper import make_node

from tests.harness.program import assert_same, call, declare, echo, failure, feed, make_model, output, run, save

BOTH = "--input", "x=x.npy", "--input", "b=b.npy"
SCORES = np.float32([[0.1, 0.7, 0.2], [0.5, 0.25, 0.25]])


def test_json(model):
    printed = output("run", model, *BOTH, "--json")
    assert json.loads(printed) == {
        "z": {"dtype": "float32", "shape": [1, 3], "data": [[11, 22, 30]]},
        "y": {"dtype": "float32", "shape": [1, 3], "data": [[1, 2, 0]]},
    }
    output("run", model, *BOTH, "--save", "out.json")
    assert Path("out.json").read_text() == printed


def test_csv(model):
    printed = output("run", model, *BOTH, "--csv")
    assert printed == "z[0],z[1],z[2],y[0],y[1],y[2]\n11,22,30,1,2,0\n"
    output("run", model, *BOTH, "--save", "out.csv")
    assert Path("out.csv").read_text() == printed
    assert "as many rows" in failure("run", model, *BOTH, "--csv", "--output", "y", "--output", "w")
    assert "holds one array" in failure("run", model, *BOTH, "--save", "out.npy")


@pytest.mark.parametrize("name", ["out.json", "out.csv"])
def test_text_results_read_back_to_the_bit(name):
    values = np.float32([[0.1, 1 / 3, 1e-45], [np.nan, -np.inf, 3.4e38]])
    output("run", echo(values, "x2"), *feed({"x": values}), "--save", name)
    if name.endswith("json"):
        Path(name).write_text(json.dumps(json.loads(Path(name).read_text())["x2"]))
    output("run", "model.onnx", "--input", name, "--save", "again.npy")
    assert_same(np.load("again.npy"), values)


def test_names_stay_text():
    name = '=cmd|"a",b\n\x1b'
    flags = "run", echo(np.float32(0), name), "--input", "[1]"
    assert list(json.loads(output(*flags, "--json"))) == [name]
    assert list(csv.reader(output(*flags, "--csv").splitlines())) == [[r"""'=cmd|"a",b\x0a\x1b"""], ["1"]]


def test_top_with_labels():
    Path("labels.txt").write_bytes("\ufeffcat\r\ndog, big\r\neel\r\n\r\n".encode())
    flags = "run", echo(SCORES), *feed({"x": SCORES}), "--top", "2", "--labels", "labels.txt"
    assert [line.split(None, 3) for line in output(*flags).splitlines()[1::2]] == [
        ["[0]", "1", "0.7", "dog, big"],
        ["[1]", "0", "0.5", "cat"],
    ]
    results = {name: tensor["data"] for name, tensor in json.loads(output(*flags, "--json")).items()}
    assert results == {
        "y.index": [[1, 2], [0, 1]],
        "y.score": [[0.7, 0.2], [0.5, 0.25]],
        "y.label": [["dog, big", "eel"], ["cat", "dog, big"]],
    }


def test_labels_must_be_as_many_as_the_classes():
    Path("labels.txt").write_text("cat\ndog\n")
    message = failure("run", echo(SCORES), *feed({"x": SCORES}), "--labels", "labels.txt")
    assert "no output has float scores for the 2 labels; 'y' is float32[2, 3]" in message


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


def test_a_terminal_gets_a_progress_bar():
    screen, terminal = pty.openpty()
    done = call("run", echo(SCORES), *feed({"x": SCORES}), "--batch-size", "1", stderr=terminal)
    os.close(terminal)
    shown = os.read(screen, 9999).decode()
    os.close(screen)
    assert done.returncode == 0
    assert f"[{'#' * 15}{' ' * 15}] 1 of 2 rows" in shown
    assert shown.endswith("\r\x1b[K")
