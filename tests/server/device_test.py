"""The probes after a failure of the GPU, which the test device simulates."""

import os
from pathlib import Path

import numpy as np
import pytest

from tests.harness.program import ROOT
from tests.server import models
from tests.server.server import request

LIBRARY = ROOT / os.environ.get("FLATRUN_TEST_DEVICE", "bazel-bin/tests/device/libflatrun_test_device.so")


@pytest.mark.skipif(not LIBRARY.exists(), reason="the test device is not built")
def test_the_probes_fail_for_good_after_a_fatal_error_only(serve, monkeypatch):
    failure = Path("failure").absolute()
    monkeypatch.setenv("FLATRUN_CUDA_LIBRARY", str(LIBRARY))
    monkeypatch.setenv("FLATRUN_TEST_DEVICE_FAILURE", str(failure))
    server = serve(models.one_op("MatMul", ["x", "w"], {"w": np.ones((64, 64), np.float32)}), "--device", "cuda")

    def run():
        return server.infer("op", request(x=np.ones((64, 64), np.float32)))[0]

    def probes():
        return {server.get(path)[0] for path in ["/v2/health/live", "/v2/health/ready", "/v2/models/op/ready"]}

    for kind, afterwards in [("passing", (200, {200})), ("fatal", (500, {503}))]:
        failure.write_text(kind)
        assert run() == 500
        failure.unlink()
        assert (run(), probes()) == afterwards
