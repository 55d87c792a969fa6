"""The forms in which `run` gives its results."""

import csv
import json
import os
import pty
from pathlib import Path

import numpy as np
import pytest

from tests.harness.program import assert_same, call, declare, echo, failure, feed, make_model, output, save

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
    assert "the same number of rows" in failure("run", model, *BOTH, "--csv", "--output", "y", "--output", "w")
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


def test_only_text_that_a_spreadsheet_would_run_is_guarded():
    words = np.array(["-5", "+1.5e3", "-5+A1", "=1", "@x", "\t=1", "-inf", "a-b"])
    rows = list(csv.reader(output("run", echo(words), *feed({"x": words}), "--csv").splitlines()))
    assert [row[0] for row in rows[1:]] == ["-5", "+1.5e3", "'-5+A1", "'=1", "'@x", "'\t=1", "'-inf", "a-b"]


@pytest.mark.parametrize("name", ["y", "473", "nan", "=a, b", "# of rooms"])
@pytest.mark.parametrize(
    "values",
    [
        np.array(["-5", "=1", "'=1", "it's", "", ' a,"b"\nc;\x1b ', "# x", "Total"]),
        np.array([["a", "-b"], ["", ""], ["1,5", "2"]]),
        np.int64([[1, 5], [-2, 25]]),
        np.float32([-5, np.nan]),
        np.array([[True], [False]]),
    ],
    ids=lambda values: f"{values.dtype.kind}{values.ndim}",
)
def test_a_table_of_results_reads_back(values, name):
    model = save(make_model([], [declare(name, ["n", *values.shape[1:]], values.dtype)], [name]))
    Path("out.csv").write_text(output("run", model, *feed({name: values}), "--csv"))
    clean = output("run", model, *feed({name: values}), "--json")
    assert output("run", model, "--inputs", "out.csv", "--json") == clean
    assert output("run", model, "--input", "out.csv", "--json") == clean
    assert "matches" in output("run", model, *feed({name: values}), "--expect", "out.csv")


def test_text_in_a_table_cannot_drive_a_terminal():
    words = np.array(["\x1b[2J"])
    screen, terminal = pty.openpty()
    call("run", echo(words), *feed({"x": words}), "--csv", stdout=terminal)
    os.close(terminal)
    shown = os.read(screen, 9999).decode()
    os.close(screen)
    assert shown.split() == ["y", r"\x1b[2J"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("labels.txt", "cat \ndog, big\t\neel\n  \n"),
        ("labels.csv", 'cat\n"dog, big"\neel\n'),
        ("labels.csv", ',0\n0,cat\n1,"dog, big"\n2,eel\n'),
        ("labels.json", '["cat", "dog, big", "eel"]'),
        ("labels.json", '{"2": "eel", "0": "cat", "1": "dog, big"}'),
    ],
)
def test_other_forms_of_labels(name, text):
    Path(name).write_text(text)
    results = json.loads(output("run", echo(SCORES), *feed({"x": SCORES}), "--labels", name, "--json"))
    assert results["y.label"]["data"][0] == ["dog, big", "eel", "cat"]


def test_labels_in_another_encoding():
    Path("labels.txt").write_text("cat\ncafé\neel\n", "cp1252")
    flags = "run", echo(SCORES), *feed({"x": SCORES}), "--labels", "labels.txt"
    assert r"line 2: 'caf\xe9' is not UTF-8" in failure(*flags)
    assert "café" in output(*flags, "--encoding", "windows-1252")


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
