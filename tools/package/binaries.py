"""The part that the tarball and the wheel share: bin/, lib/, and in lib/flatrun/ the libraries that those need."""

from __future__ import annotations

import subprocess
from pathlib import Path

from . import elf, libstdcxx
from .project import ROOT, build

FROM_HOST = {libstdcxx.HOSTS_NAME, "libgcc_s.so.1"}


def private_name(library: str) -> str:
    """The loader takes libraries of one name for the same, and the host may have its own libcrypto or oneDNN."""
    return library.replace(".so", "-flatrun.so", 1)


def built_files() -> dict[str, Path]:
    """By their place in a package."""
    libraries = ["//:libflatrun.so.1"]
    programs = build("//tools:flatrun", "//tools:flatrun-serve")
    query = ["bazel", "query", "--noshow_progress", "--ui_event_filters=-info", "labels(data, //tools:flatrun)"]
    libraries += subprocess.check_output(query, cwd=ROOT, text=True).split()  # the CUDA back end, if there is one
    return {f"bin/{file.name}": file for file in programs} | {f"lib/{file.name}": file for file in build(*libraries)}


def install(files: dict[str, Path], prefix: Path) -> list[Path]:
    """Makes the files run from any folder. Returns what was taken from the environment for that."""
    needed = dict(elf.ONEDNN)
    for file in files.values():
        needed |= elf.libraries_from_environment(file)
    private = {name: source for name, source in needed.items() if name not in FROM_HOST}
    folder = prefix / "lib/flatrun"
    copies = {prefix / place: source for place, source in files.items()}
    copies |= {folder / private_name(name): source for name, source in private.items()}
    renamed = {name: private_name(name) for name in private} | {libstdcxx.HOSTS_NAME: libstdcxx.FRONT_NAME}
    renaming = [word for old, new in renamed.items() for word in ("--replace-needed", old, new)]
    for copy, source in copies.items():
        elf.copy_stripped(source, copy)
        elf.patch(copy, *renaming)
        if copy.parent == folder:
            elf.patch(copy, "--set-soname", copy.name)
        elf.search_only(copy, folder, prefix / "lib")
    libstdcxx.write_front(copies, folder)
    return list(private.values())
