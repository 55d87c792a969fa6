"""The packages under the loader of glibc 2.28, with GCC 7's C++ runtime and nothing else of this machine."""

import os
import re
from pathlib import Path

import pytest

HOME = Path(os.environ["FLATRUN_HOME"])
(WHEEL,) = Path(os.environ["FRESH_VENV"]).glob("lib/python3*/site-packages/flatrun")
FOLDERS = [Path("oldest-glibc").resolve(), Path("oldest-runtime").resolve()]
(LOADER,) = FOLDERS[0].glob("ld-linux*")
LOAD = f"{LOADER} --library-path {FOLDERS[0]}:{FOLDERS[1]}"


@pytest.mark.parametrize("prefix", [HOME, WHEEL], ids=["tarball", "wheel"])
def test_every_symbol_is_found(prefix, shell):
    libraries = [prefix / "lib/libflatrun.so.1", *prefix.glob("lib/flatrun/libdnnl*"), *prefix.glob("_native*.so")]
    for file in [*prefix.glob("bin/*"), *libraries]:
        report = shell(f"LD_TRACE_LOADED_OBJECTS=1 LD_WARN=1 LD_BIND_NOW=1 {LOAD} {file} 2>&1")
        assert "not found" not in report and not re.search(r"undefined symbol: (?!_?Py)", report), report
        for path in re.findall(r"=> (\S+)", report):
            assert any(Path(path).resolve().is_relative_to(folder) for folder in [prefix.resolve(), *FOLDERS]), path


def test_the_programs_run(shell, product):
    assert shell(f"{LOAD} {HOME}/bin/flatrun run examples/digits.fb --input examples/seven.npy").count("[7]") == 1
    assert "onednn" in shell(f"{LOAD} {HOME}/bin/flatrun bench {product} --runs 1 --profile")
    for program in HOME.glob("bin/*"):
        assert "--help" in shell(f"{LOAD} {program} --help")
