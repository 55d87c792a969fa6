"""The checks of the packages, which run.sh sets up."""

import subprocess
from pathlib import Path

import pytest
from onnx.helper import make_node

from tests.harness.program import declare, make_model, save

EXAMPLES = Path("examples").resolve()


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """Runs a command that must succeed, in a folder that has only the examples, and returns what it prints."""
    (tmp_path / "examples").symlink_to(EXAMPLES)
    monkeypatch.chdir(tmp_path)

    def run(command):
        done = subprocess.run(["bash", "-ec", command], capture_output=True, text=True, timeout=300, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture
def product(shell):
    """y = a @ b. Large weights that are fed leave it to oneDNN."""
    inputs = [declare("a", [256, 256]), declare("b", [256, 256])]
    return save(make_model([make_node("MatMul", ["a", "b"], ["y"])], inputs, ["y"]), "product.onnx")
