"""Calling flatrun as a user would, on models that the tests make. Also a pytest plugin."""

import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

ROOT = Path.cwd()
FLATRUN = ROOT / os.environ.get("FLATRUN", "bazel-bin/tools/flatrun")
BINARY = ROOT / os.environ.get("FLATRUN_BINARY", FLATRUN)  # another file if that is the wheel's script


def pytest_collection_modifyitems(items):
    """Keeps the tests of this Bazel shard."""
    if shards := os.environ.get("TEST_TOTAL_SHARDS"):
        Path(os.environ["TEST_SHARD_STATUS_FILE"]).touch()
        items[:] = items[int(os.environ["TEST_SHARD_INDEX"]) :: int(shards)]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def call(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run([FLATRUN, *arguments], errors="replace", timeout=60, check=False, **options)


def output(*arguments, **options):
    """What a call that must succeed prints."""
    done = call(*arguments, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def failure(*arguments, status=1, **options):
    """The message of a call that must fail."""
    done = call(*arguments, **options)
    assert done.returncode == status, done.stderr
    assert not done.stdout
    return done.stderr


def feed(inputs):
    """The flags that feed these arrays."""
    np.savez("inputs.npz", **inputs)
    return "--inputs", "inputs.npz"


def run(model, inputs, *flags):
    assert output("run", model, *feed(inputs), "--save", "results.npz", *flags) == ""
    with np.load("results.npz") as results:
        return dict(results)


def read_as(dtype, value, *flags, shape=None):
    """What an input of this dtype and declared shape receives from `--input value`."""
    assert output("run", echo(np.zeros((), dtype), shape=shape), "--input", value, "--save", "seen.npy", *flags) == ""
    return np.load("seen.npy")


def refusal_as(dtype, value, *flags, shape=None):
    return failure("run", echo(np.zeros((), dtype), shape=shape), "--input", value, *flags)


def declare(name, shape, dtype=np.float32):
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)


def make_model(nodes, inputs, outputs, constants=None, opset=21):
    """The outputs declare no dtype, because flatrun would cast a wrong result to it."""
    initializers = [
        value if isinstance(value, onnx.TensorProto) else numpy_helper.from_array(np.asarray(value), name)
        for name, value in (constants or {}).items()
    ]
    results = [helper.make_empty_tensor_value_info(name) for name in outputs]
    graph = helper.make_graph(nodes, "test", inputs, results, initializers)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])


def save(model, path="model.onnx"):
    Path(path).write_bytes(model.SerializeToString())
    return path


def echo(value, name="y", shape=None):
    """A model that returns its input `x`, which has the dtype of `value`."""
    return save(make_model([helper.make_node("Identity", ["x"], [name])], [declare("x", shape, value.dtype)], [name]))


def assert_same(found, expected, tolerance=0.0):
    expected = np.asarray(expected)
    if tolerance and expected.dtype.kind == "f":
        np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance, strict=True)
    else:
        np.testing.assert_array_equal(found, expected, strict=True)
