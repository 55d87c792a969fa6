import ast
import ctypes
import re
import shutil
from pathlib import Path

import pytest

import flatrun
from tests.harness.examples import blocks
from tests.harness.program import BINARY, ROOT, output
from tests.python.support import PACKAGE, python, script_output

EXAMPLES = "\n".join(blocks("python.md", "python"))


def test_the_examples_in_the_docs_run():
    Path("examples").symlink_to(ROOT / "examples")
    assert script_output(EXAMPLES) == "[7]\nthe run was cancelled\n"


def test_the_types_fit_the_module_and_the_examples():
    Path("example.py").write_text(EXAMPLES)
    for command in ["mypy.stubtest", "flatrun"], ["mypy", "--python-version=3.12", "example.py"]:
        done = python("-m", *command)
        assert done.returncode == 0, done.stdout + done.stderr
    assert (PACKAGE / "py.typed").exists()


@pytest.mark.parametrize("source", sorted(path.name for path in PACKAGE.glob("*.py*")))
def test_the_syntax_is_that_of_python_311(source):
    ast.parse((PACKAGE / source).read_text(), feature_version=(3, 11))


def test_version():
    assert re.fullmatch(r"\d+\.\d+\.\d+", flatrun.__version__)


def test_the_module_hides_nanobind():
    library = ctypes.PyDLL(flatrun._native.__file__)
    assert hasattr(library, "PyInit__native")
    assert not hasattr(library, "_ZTIN8nanobind12python_errorE")


def test_the_package_starts_its_command(tmp_path):
    package = tmp_path / "site/flatrun"
    package.mkdir(parents=True)
    (package / "__init__.py").touch()
    shutil.copy(PACKAGE / "__main__.py", package)
    assert "cannot start" in python("-m", "flatrun", package=package).stderr

    (package / "bin").mkdir()
    (package / "bin/flatrun").symlink_to(BINARY)
    assert python("-m", "flatrun", "ops", package=package).stdout == output("ops")
    assert python("-m", "flatrun", "--no-such-flag", package=package).returncode == 2
