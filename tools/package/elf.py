"""Reading and editing what a program or library asks of the loader."""

from __future__ import annotations

import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

from .project import ENVIRONMENT

# It is loaded at its first use, so ldd does not list it.
ONEDNN = {"libdnnl.so.3": ENVIRONMENT / "lib/libdnnl.so.3"}


def libraries_from_environment(*files: Path) -> dict[str, Path]:
    """By the names that the loader looks for. glibc and NVIDIA's libraries are not in the environment."""
    found = re.findall(r"(\S+) => (/.*) \(0x", subprocess.check_output(["ldd", *files], text=True))
    return {name: Path(path).resolve() for name, path in found if Path(path).resolve().is_relative_to(ENVIRONMENT)}


def needs(file: Path) -> dict[str, set[str]]:
    """The libraries that it names, each with the symbol versions that it must have."""
    headers = subprocess.check_output(["objdump", "--private-headers", file], text=True)
    versions = dict(re.findall(r"required from (\S+):\n((?: +0x.*\n)+)", headers))
    libraries = re.findall(r"NEEDED +(\S+)", headers)
    return {name: set(re.findall(r"(\S+)\n", versions.get(name, ""))) for name in libraries}


def symbols(file: Path, *options: str) -> dict[str, str]:
    """The names that nm lists with these options, each with the letter for its kind."""
    table = subprocess.check_output(["nm", "--portability", "--without-symbol-versions", *options, file], text=True)
    return dict(re.findall(r"^(\S+) (\S)", table, re.MULTILINE))


def exports(file: Path) -> set[str]:
    return {name for name, kind in symbols(file, "--dynamic", "--defined-only").items() if kind != "A"}  # A: a version


def copy_stripped(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
    target.chmod(0o755)
    subprocess.run(["strip", "--strip-unneeded", target], check=True)


def patch(file: Path, *arguments: str) -> None:
    subprocess.run(["patchelf", *arguments, file], check=True)


def replace_needed(file: Path, names: dict[str, str]) -> None:
    patch(file, *(word for old, new in names.items() for word in ("--replace-needed", old, new)))


def add_suffix(file: Path, names: Iterable[str], suffix: str) -> None:
    """To these symbols, wherever the file exports or imports them."""
    with tempfile.NamedTemporaryFile("w") as table:
        table.writelines(f"{name} {name}{suffix}\n" for name in names)
        table.flush()
        patch(file, "--rename-dynamic-symbols", table.name)


def search_only(file: Path, *folders: Path) -> None:
    """Sets a relative run path, of the kind that outranks LD_LIBRARY_PATH."""
    relative = [f"$ORIGIN/{folder.relative_to(file.parent, walk_up=True)}" for folder in folders]
    patch(file, "--force-rpath", "--set-rpath", ":".join(relative))


def copy_with_libraries(copies: dict[Path, Path], folder: Path) -> None:
    """For test programs, which need not share a process: all that they take from the environment goes to `folder`."""
    libraries = ONEDNN | libraries_from_environment(*copies.values())
    for copy, source in (copies | {folder / name: source for name, source in libraries.items()}).items():
        copy_stripped(source, copy)
        search_only(copy, folder)
