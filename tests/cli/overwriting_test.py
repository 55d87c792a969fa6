"""No flag writes over a file that its command reads."""

from pathlib import Path

import onnx
import pytest

from tests.harness.program import failure, output

INPUTS = "--input", "x=x.npy", "--inputs", "b.json"


@pytest.fixture(autouse=True)
def files(model):
    onnx.save(onnx.load(model), model, save_as_external_data=True, location="weights", size_threshold=0)
    Path("b.json").write_text('{"b": [10, 20, 30]}')
    Path("labels.txt").write_text("a\nb\nc\n")
    Path("y.json").write_text('{"y": [[1, 2, 0]]}')


def paths_to(name):
    Path("symbolic.npz").symlink_to(name)
    Path("hard.npz").hardlink_to(name)
    Path("here").symlink_to(".")
    return name, str(Path(name).resolve()), "symbolic.npz", "hard.npz", f"./here//{name}"


@pytest.mark.parametrize(
    ("name", "role", "flags"),
    [
        ("model.onnx", "the model", "run --save"),
        ("weights", "the model's external data", "run --save"),
        ("x.npy", "an input", "run --output y --save"),
        ("b.json", "an input", "run --save"),
        ("labels.txt", "an input", "run --labels labels.txt --save"),
        ("y.json", "an input", "run --expect y.json --save"),
        ("model.onnx", "the model", "bench --trace"),
        ("weights", "the model's external data", "bench --trace"),
        ("x.npy", "an input", "bench --trace"),
    ],
)
def test_a_file_that_is_read_is_kept(model, name, role, flags):
    before = Path(name).read_bytes()
    for path in paths_to(name):
        # The timeout would fail a run, so the refusal comes before it.
        message = failure(*flags.split(), path, model, *INPUTS, "--timeout", "1e-9")
        assert f"{path} would write over {role}, " in message
        assert Path(name).read_bytes() == before


def test_earlier_results_are_replaced(model):
    output("run", model, *INPUTS, "--save", "y.json")
    assert "[[11,22,30]]" in Path("y.json").read_text()
