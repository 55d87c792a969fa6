import json
import resource
import signal
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from tests.harness.program import FLATRUN, assert_same, declare, failure, feed, make_model, output, run, save

INPUTS = {"image": np.random.default_rng(1).random((2, 3, 32, 32), np.float32)}


def fill_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99))


def test_results_are_identical(network):
    before = run(network, INPUTS)["logits"]
    assert_same(before, ReferenceEvaluator(onnx.load(network)).run(None, INPUTS)[0], 1e-4)
    assert output("convert", network, "out.fb") == ""
    assert_same(run("out.fb", INPUTS)["logits"], before)


def test_declarations_are_kept(model):
    output("convert", model, "out.fb")
    assert output("inspect", "out.fb", "--json") == output("inspect", model, "--json")
    assert "expected the shape [-1, 2]" in failure("run", "out.fb", *feed({"x": np.ones(2), "b": np.ones(3)}))


def test_converting_a_file_onto_itself_changes_no_byte(network):
    output("convert", network, "out.fb")
    first = Path("out.fb").read_bytes()
    output("convert", "out.fb", "out.fb")
    assert Path("out.fb").read_bytes() == first


def test_a_failed_write_leaves_the_old_file_and_no_other(network):
    Path("out.fb").write_text("earlier")
    message = failure("convert", network, "out.fb", preexec_fn=fill_disk)
    assert "out.fb: cannot write: File too large" in message
    assert Path("out.fb").read_text() == "earlier"
    assert {path.name for path in Path().iterdir()} == {network, "out.fb"}


def with_external_weights(size):
    """A model whose weights are `size` bytes in a sparse file, which ends with 7. It returns the last of them."""
    with Path("weights.bin").open("wb") as file:
        file.seek(size - 1)
        file.write(b"\7")
    weights = onnx.TensorProto(name="w", data_type=onnx.TensorProto.UINT8, dims=[size], data_location=1)
    weights.external_data.add(key="location", value="weights.bin")
    nodes = [onnx.helper.make_node("Gather", ["w", "index"], ["y"])]
    return save(make_model(nodes, [declare("index", [], np.int64)], ["y"], {"w": weights}))


def test_a_model_over_2_gb_converts_maps_and_runs():
    output("convert", with_external_weights(2**31 + 2**20), "out.fb")
    try:
        assert Path("out.fb").stat().st_size > 2**31
        assert output("run", "out.fb", "--input", "index=-1") == "y: uint8[]\n7\n"
        assert json.loads(output("bench", "out.fb", "--input", "index=-1", "--json"))["peak_rss_mb"] < 200
    finally:
        Path("out.fb").unlink()


@pytest.mark.parametrize("command", ["convert model.onnx out", "run model.onnx --output w --save out"])
def test_a_kill_while_writing_leaves_the_old_file(command):
    with_external_weights(2**28)
    Path("out").write_text("earlier")
    with subprocess.Popen([FLATRUN, *command.split()]) as writer:
        counters = Path(f"/proc/{writer.pid}/io")
        while writer.poll() is None and "wchar: 0\n" in counters.read_text():
            pass
        writer.kill()
    assert writer.returncode == -signal.SIGKILL
    assert Path("out").read_text() == "earlier"


@pytest.mark.parametrize("name", ["out.npz", "out.npy", "out.json", "out.csv"])
def test_results_that_do_not_fit_on_the_disk_leave_the_old_file(network, name):
    Path(name).write_text("earlier")
    assert f"{name}: cannot write" in failure("run", network, *feed(INPUTS), "--save", name, preexec_fn=fill_disk)
    assert Path(name).read_text() == "earlier"
    assert {path.name for path in Path().iterdir()} == {network, name, "inputs.npz"}
