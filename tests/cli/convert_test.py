import json
import os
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


def test_no_onnx_model_is_replaced(network):
    before = Path(network).read_bytes()
    output("convert", network, "out.fb")
    assert "network.onnx: this is an ONNX model" in failure("convert", "out.fb", network)
    assert Path(network).read_bytes() == before


def test_a_changed_weight_is_found_unless_the_file_is_mapped(model):
    output("convert", model, "out.fb")
    whole = Path("out.fb").read_bytes()
    Path("out.fb").write_bytes(whole.replace(np.float32([1, 0, -1]).tobytes(), np.float32([5, 0, -1]).tobytes()))
    inputs = {"x": np.float32([[1, 0]]), "b": np.zeros(3)}
    for command in ("run", "out.fb", *feed(inputs)), ("bench", "out.fb", "--runs", "1"), ("inspect", "out.fb"):
        assert "out.fb: the file is corrupt: its checksum does not match" in failure(*command)
        output(*command, "--map-file")
    assert "checksum" in failure("convert", "out.fb", "again.fb")
    assert_same(run("out.fb", inputs, "--map-file")["y"], np.float32([[5, 0, 0]]))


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
        assert json.loads(output("bench", "out.fb", "--input", "index=-1", "--json", "--map-file"))["peak_rss_mb"] < 200
    finally:
        Path("out.fb").unlink()


def test_a_limit_on_the_size_of_files_does_not_stop_a_load():
    assert output("run", with_external_weights(2**23), "--input", "index=-1", preexec_fn=fill_disk).endswith("\n7\n")


@pytest.mark.parametrize("command", ["convert model.onnx out", "run model.onnx --output w --save out"])
def test_a_kill_while_writing_leaves_the_old_file(command):
    with_external_weights(2**28)
    Path("out").write_text("earlier")
    no_snapshot = os.environ | {"TMPDIR": "absent"}  # so that the first write is to `out`
    with subprocess.Popen([FLATRUN, *command.split()], env=no_snapshot) as writer:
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
