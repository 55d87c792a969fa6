"""Needs flatrun and ray[data] installed, and a network namespace with nothing but loopback."""

import socket
import subprocess
import sys
from pathlib import Path

import numpy as np

import flatrun

EXAMPLES = Path(__file__).absolute().parents[2] / "examples"


def test_ray_gives_the_results_of_a_direct_run(tmp_path):
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    images = np.random.default_rng(0).uniform(0, 16, (1500, 8, 8)).astype(np.float32)
    np.save(tmp_path / "images.npy", images)

    command = [sys.executable, EXAMPLES / "ray_batch.py", "images.npy", "results.npz"]
    subprocess.run(command, cwd=tmp_path, timeout=600, check=True)

    expected = flatrun.load(EXAMPLES / "digits.fb").run({"image": images})
    with np.load(tmp_path / "results.npz") as found:
        np.testing.assert_array_equal(found["digit"], expected["digit"])
        np.testing.assert_allclose(found["probabilities"], expected["probabilities"], atol=1e-5)
