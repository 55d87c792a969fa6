"""Inputs from NumPy, ND4J, ONNX and JSON files."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from onnx import numpy_helper

from tests.cli import nd4j
from tests.harness.program import assert_same, echo, failure, output, read_as, refusal_as

VALUES = np.arange(24, dtype=np.float32).reshape(2, 3, 4) - 5
SHAPES = [VALUES, np.array(1.5, np.float32), np.zeros((2, 0, 3), np.float32)]


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("values", [*SHAPES, VALUES.astype(">f4"), np.asfortranarray(VALUES)])
def test_npy(values, version):
    with Path("x.npy").open("wb") as file:
        np.lib.format.write_array(file, values, version)
    assert_same(read_as("f4", "x.npy"), values.astype("f4"))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("zip64_from", [0, zipfile.ZIP64_LIMIT])
def test_npz(save, zip64_from, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", zip64_from)
    save("x.npz", x=VALUES)
    assert (b"PK\6\6" in Path("x.npz").read_bytes()) == (zip64_from == 0)
    assert_same(read_as("f4", "x.npz"), VALUES)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (np.array([{}]), "'|O'"),
        (np.complex64([1j]), "'<c8'"),
        (np.zeros(2, [("a", "f4")]), "structured"),
        (np.zeros(2, "datetime64[s]"), "M8"),
    ],
)
def test_arrays_of_other_things_are_refused(values, cause):
    np.save("x.npy", values)
    assert cause in refusal_as("f4", "x.npy")


def test_two_arrays_in_one_file_are_refused():
    with Path("x.npy").open("wb") as file:
        np.save(file, VALUES)
        np.save(file, VALUES)
    np.savez("x.npz", a=1, b=2)
    assert "follow" in refusal_as("f4", "x.npy")
    assert "an archive of 2" in refusal_as("f4", "x.npz")


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    "values", [*SHAPES, *(abs(VALUES).astype(dtype) for dtype in ["?", "u1", "i4", "i8", "f2", "f8"])]
)
def test_nd4j(values, order):
    Path("x.bin").write_bytes(nd4j.encode(values, order))
    assert_same(read_as(values.dtype, "x.bin"), values)


@pytest.mark.parametrize("values", [*SHAPES, VALUES.astype("i8")])
def test_onnx_tensor(values):
    Path("x.pb").write_bytes(numpy_helper.from_array(values, "any").SerializeToString())
    assert_same(read_as(values.dtype, "x.pb"), values)


def test_raw_bytes_are_not_taken_for_a_tensor():
    VALUES.tofile("x.bin")
    assert "x.bin: not a NumPy, ND4J or ONNX tensor" in refusal_as("f4", "x.bin")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[[1, 2.5], [3, -4e2]]", np.float32([[1, 2.5], [3, -400]])),
        ("7", np.int32(7)),
        ("[]", np.float32([])),
        ("[true, false]", np.array([True, False])),
        ("[9007199254740993]", np.int64([2**53 + 1])),
        ("[18446744073709551615]", np.uint64([2**64 - 1])),
        ('[NaN, "-Infinity", Infinity]', np.float32([np.nan, -np.inf, np.inf])),
        ("NaN", np.float32(np.nan)),
        ("[Inf, -Inf, -NaN]", np.float32([np.inf, -np.inf, np.nan])),
        ("[2.2250738585072011e-308, 0.30000000000000004]", np.float64([2.2250738585072011e-308, 0.1 + 0.2])),
        ('{"shape": [2, 1], "data": [1, 2]}', np.float16([[1], [2]])),
    ],
)
def test_json_inline_and_in_a_file(text, expected):
    Path("x.json").write_text(text, "utf-8-sig")
    for value in text, f"x={text}", "x.json":
        assert_same(read_as(expected.dtype, value), expected)


@pytest.mark.parametrize(
    ("dtype", "text", "cause"),
    [
        ("f4", "[[1, 2], [3]]", "does not have the shape [2, 2] on axis 1"),
        ("f4", "[1, [2]]", "element 1 is [2]"),
        ("f4", "[1, null]", "element 1 is null"),
        ("f4", "[1, 2", "line 1"),
        ("f4", "[1,\n  2,,]", "line 2, column 5"),
        ("f4", "[[1], 2]", "does not have the shape [2, 1] on axis 1"),
        ("f4", "[1e60]", "element 0"),
        ("f4", "[16777217]", "float32 cannot hold"),
        ("i4", "[1.5]", "element 0 is 1.5"),
        ("u1", "[0, 256]", "element 1 is 256"),
        ("f4", '{"shape": [3], "data": [1]}', "needs 3 elements"),
        ("f4", '{"data": [1], "data": [2]}', "twice"),
        ("f4", "[" * 50_000, "nest"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_json(dtype, text, cause):
    assert cause in refusal_as(dtype, text)


def test_a_json_object_feeds_several_inputs(model):
    Path("inputs.json").write_text(json.dumps({"x": [[1, 2]], "b": [10, 20, 30]}))
    assert "[[11, 22, 30]]" in output("run", model, "--inputs", "inputs.json")


def test_doubles_are_rounded_and_integers_are_not():
    np.save("doubles.npy", np.float64([0.1, 1e-60]))
    assert_same(read_as("f4", "doubles.npy"), np.float32([0.1, 0]))
    for dtype, values in ("f4", np.int64([2**24 + 1])), ("i4", np.int64([2**31])), ("i8", [0.5]), ("f4", [1e39]):
        np.save("x.npy", values)
        assert "cannot hold" in failure("run", echo(np.zeros((), dtype)), "--input", "x.npy")
