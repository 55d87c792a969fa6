"""The licences of the libraries in a package."""

from __future__ import annotations

import json
import shutil
import sys
from pathlib import Path
from typing import Any

from .project import ENVIRONMENT

# The environment's packages whose code is compiled in, and so has no file of its own.
COMPILED_IN = {
    "cli11",
    "cpp-httplib",
    "eigen",
    "flatbuffers",
    "libboost-headers",
    "libprotobuf",
    "nanobind",
    "nlohmann_json",
    "rapidjson",
}
# These install their exception to the GPL, and have no text of the GPL itself. The linker's package has one.
GCC_RUNTIMES = {"libgcc", "libstdcxx"}


def cached_licences(package: dict[str, Any]) -> Path:
    folder = Path(package["extracted_package_dir"], "info/licenses")
    if not folder.is_dir():
        sys.exit(f"the licence of {package['name']} has left conda's cache: delete {ENVIRONMENT}, and try again")
    return folder


def write(libraries: list[Path], folder: Path) -> None:
    """A folder for each library's package, and an index that says where its source is."""
    files = {str(library.relative_to(ENVIRONMENT)) for library in libraries}
    packages = [json.loads(record.read_text()) for record in sorted(ENVIRONMENT.glob("conda-meta/*.json"))]
    (linker,) = [package for package in packages if package["name"].startswith("ld_impl_")]
    index = "flatrun's packages contain these libraries, as conda-forge builds them:\n\n"
    for package in packages:
        name = package["name"]
        if name not in COMPILED_IN and files.isdisjoint(package["files"]):
            continue
        if name in GCC_RUNTIMES:
            (exception,) = [file for file in package["files"] if file.startswith("share/licenses/")]
            shutil.copytree((ENVIRONMENT / exception).parent, folder / name)
            shutil.copy(cached_licences(linker) / "COPYING3", folder / name)
        else:
            shutil.copytree(cached_licences(package), folder / name)
        home = json.loads(Path(package["extracted_package_dir"], "info/about.json").read_text()).get("home", "")
        index += f"{name} {package['version']}: {package['license']}; {home}\n"
    (folder / "INDEX.txt").write_text(index)
