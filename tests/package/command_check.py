"""The command, as each package installs it."""

import json
import os
import re
import subprocess
import urllib.request

import numpy as np
import pytest


@pytest.fixture(params=["FLATRUN_HOME", "FRESH_VENV"])
def flatrun(request, shell):
    return f"{os.environ[request.param]}/bin/flatrun"


def test_it_runs_a_model(flatrun, shell):
    assert shell(f"{flatrun} run examples/digits.fb --input examples/seven.npy").startswith("digit: int64[1]\n[7]\n")


def test_it_finds_onednn(flatrun, shell, product):
    assert "onednn" in shell(f"{flatrun} bench {product} --runs 1 --profile")


def test_it_serves(flatrun):
    command = [flatrun, "serve", "examples/digits.fb", "--http-port", "0", "--grpc-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            (address,) = re.findall(r"http://[\d.:]+", server.stdout.readline())
            image = {"name": "image", "datatype": "FP32", "shape": [1, 8, 8]}
            body = json.dumps({"inputs": [image | {"data": np.load("examples/seven.npy").tolist()}]})
            with urllib.request.urlopen(f"{address}/v2/models/digits/infer", body.encode(), timeout=60) as reply:
                assert {"digit": [7]}.items() <= {o["name"]: o["data"] for o in json.load(reply)["outputs"]}.items()
        finally:
            server.terminate()
    assert server.returncode == 0
