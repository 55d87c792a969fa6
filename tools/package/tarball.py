"""For C and C++ programs, and for the command alone."""

from __future__ import annotations

import shutil
import tarfile
from pathlib import Path

from . import binaries, licences
from .project import MACHINE, ROOT, VERSION

TEMPLATES = {
    "flatrun-config.cmake": "lib/cmake/flatrun",
    "flatrun-config-version.cmake": "lib/cmake/flatrun",
    "flatrun.pc": "lib/pkgconfig",
}


def as_packed(member: tarfile.TarInfo) -> tarfile.TarInfo:
    """Without the builder's name and umask."""
    return member.replace(mode=0o755 if member.mode & 0o100 else 0o644, uid=0, gid=0, uname="", gname="", deep=False)


def write(scratch: Path) -> Path:
    name = f"flatrun-{VERSION}-linux-{MACHINE}"
    prefix = scratch / name
    licences.write(binaries.install(binaries.built_files(), prefix), prefix / "share/licenses/flatrun")
    (prefix / "lib/libflatrun.so").symlink_to("libflatrun.so.1")
    shutil.copytree(ROOT / "flatrun", prefix / "include/flatrun", ignore=shutil.ignore_patterns("BUILD.bazel"))
    for template, folder in TEMPLATES.items():
        (prefix / folder).mkdir(parents=True, exist_ok=True)
        text = (Path(__file__).with_name("templates") / template).read_text()
        (prefix / folder / template).write_text(text.replace("@VERSION@", VERSION))
    archive = scratch / f"{name}.tar.gz"
    with tarfile.open(archive, "w:gz", compresslevel=6) as tar:
        tar.add(prefix, name, filter=as_packed)
    return archive
