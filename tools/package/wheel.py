"""One wheel for every supported Python, with the command in it."""

from __future__ import annotations

import shutil
import subprocess
import tomllib
from pathlib import Path

from . import binaries, licences, promise
from .project import MACHINE, ROOT, VERSION, output_of

# The module for the stable ABI needs 3.12, so 3.11 has one of its own beside it, which it prefers.
MODULES = [f"//tools/python:site/flatrun/_native.{abi}.so" for abi in ["abi3", f"cpython-311-{MACHINE}-linux-gnu"]]
TAG = f"cp311-abi3-{promise.PLATFORM}_{MACHINE}"


def write_metadata(folder: Path) -> None:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    files = {
        "METADATA": [
            "Metadata-Version: 2.1",
            f"Name: {project['name']}",
            f"Version: {VERSION}",
            f"Summary: {project['description']}",
            f"Requires-Python: {project['requires-python']}",
            *(f"Requires-Dist: {dependency}" for dependency in project["dependencies"]),
            *(f"Provides-Extra: {extra}" for extra in extras),
            *(f'Requires-Dist: {dependency}; extra == "{extra}"' for extra in extras for dependency in extras[extra]),
        ],
        "WHEEL": ["Wheel-Version: 1.0", "Generator: flatrun", "Root-Is-Purelib: false", f"Tag: {TAG}"],
        "entry_points.txt": ["[console_scripts]", *(f"{name} = {call}" for name, call in project["scripts"].items())],
    }
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines) + "\n")


def write(scratch: Path) -> Path:
    tree = scratch / "wheel"
    shutil.copytree(ROOT / "tools/python/flatrun", tree / "flatrun", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(tree / "flatrun/__main__.py", tree / "_flatrun_command.py")
    files = binaries.built_files() | {module.name: module for module in map(output_of, MODULES)}
    metadata = tree / f"flatrun-{VERSION}.dist-info"
    licences.write(binaries.install(files, tree / "flatrun"), metadata / "licenses")
    write_metadata(metadata)
    subprocess.run(["wheel", "pack", tree, "--dest-dir", scratch], check=True, stdout=subprocess.DEVNULL)
    return scratch / f"flatrun-{VERSION}-{TAG}.whl"
