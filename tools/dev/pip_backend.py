"""Lets pip install flatrun from a checkout or a git URL (PEP 517), by way of `./dev package`."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from pathlib import Path


class UnsupportedOperation(Exception):
    """The name by which build tools know that they should go straight to the wheel."""


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    # pip's isolation of its own Python would break the environments' Pythons.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    was_built = Path("bazel-bin").is_symlink()
    with tempfile.TemporaryDirectory() as folder:
        try:
            subprocess.run(["./dev", "package", "--wheel-only", "--into", folder], env=environment, check=True)
        finally:
            if not was_built:  # pip deletes its clone, but would leave Bazel's server and outputs
                subprocess.run(["./dev", "exec", "bazel", "clean", "--expunge"], env=environment, check=False)
        (wheel,) = Path(folder).glob("*.whl")
        shutil.move(wheel, Path(wheel_directory, wheel.name))
    return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise UnsupportedOperation("flatrun has no source distribution: install it from a wheel or from git")
