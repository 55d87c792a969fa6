"""The project's own suites, whole, against the installed packages. Each file has a process, as under Bazel."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

AS_IN_BAZEL = {
    "PYTHON": sys.executable,
    "FLATRUN_TEST_DEVICE": "tests/device/libflatrun_test_device.so",
    "WRITE_MODELS": "tests/python/write_models",
}
WHEEL = {
    "FLATRUN": f"{sysconfig.get_path('scripts')}/flatrun",
    "FLATRUN_BINARY": f"{sysconfig.get_path('platlib')}/flatrun/bin/flatrun",
}
TARBALL = {"FLATRUN": f"{os.environ['FLATRUN_HOME']}/bin/flatrun"}
OLDEST_RUNTIME = {"LD_LIBRARY_PATH": str(Path("oldest-runtime").resolve())}

RUNS = {
    "wheel": (WHEEL, ["cli", "python", "server"]),
    "wheel-on-oldest-runtime": (WHEEL | OLDEST_RUNTIME, ["python"]),
    "tarball": (TARBALL, ["cli", "server", "onnx"]),
}


def cases():
    for name, (variables, suites) in RUNS.items():
        for suite in suites:
            files = sorted(Path("tests", suite).glob("*_test.py"))
            assert files, suite
            yield from (pytest.param(file, variables, id=f"{name}:{suite}/{file.stem}") for file in files)


@pytest.mark.parametrize(("file", "variables"), list(cases()))
def test_suite(file, variables, tmp_path):
    environment = os.environ | AS_IN_BAZEL | variables | {"TEST_TMPDIR": tmp_path}
    assert subprocess.run(["bash", "tests/harness/pytest.sh", file], env=environment, timeout=1800).returncode == 0
