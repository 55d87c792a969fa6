"""The licences of the libraries in a package."""

from __future__ import annotations

import json
import shutil
import sys
from pathlib import Path

from .project import ENVIRONMENT

# The environment's packages whose code is compiled in, and so has no file of its own.
COMPILED_IN = {"cli11", "cpp-httplib", "eigen", "flatbuffers", "libprotobuf", "nanobind", "nlohmann_json"}


def write(libraries: list[Path], folder: Path) -> None:
    """A folder for each library's package, and an index that says where its source is."""
    files = {str(library.relative_to(ENVIRONMENT)) for library in libraries}
    index = "flatrun's packages contain these libraries, as conda-forge builds them:\n\n"
    for record in sorted(ENVIRONMENT.glob("conda-meta/*.json")):
        package = json.loads(record.read_text())
        name = package["name"]
        if name not in COMPILED_IN and files.isdisjoint(package["files"]):
            continue
        about = Path(package["extracted_package_dir"], "info")
        if not (about / "licenses").is_dir():
            sys.exit(f"the licence of {name} has left conda's package cache: delete {ENVIRONMENT}, and try again")
        shutil.copytree(about / "licenses", folder / name)
        home = json.loads((about / "about.json").read_text()).get("home", "")
        index += f"{name} {package['version']}: {package['license']}; {home}\n"
    (folder / "INDEX.txt").write_text(index)
