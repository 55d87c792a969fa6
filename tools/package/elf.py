"""Reading and editing what a program or library asks of the loader."""

from __future__ import annotations

import re
import shutil
import subprocess
from pathlib import Path

from .project import ENVIRONMENT

# It is loaded at its first use, so ldd does not list it.
ONEDNN = {"libdnnl.so.3": ENVIRONMENT / "lib/libdnnl.so.3"}


def libraries_from_environment(file: Path) -> dict[str, Path]:
    """By the names that the loader looks for. glibc and NVIDIA's libraries are not in the environment."""
    found = re.findall(r"(\S+) => (/.*) \(0x", subprocess.check_output(["ldd", file], text=True))
    return {name: Path(path).resolve() for name, path in found if Path(path).resolve().is_relative_to(ENVIRONMENT)}


def imports(file: Path) -> set[tuple[str, str]]:
    """Each versioned symbol that it needs, with that version."""
    table = subprocess.check_output(["nm", "--dynamic", "--undefined-only", file], text=True)
    return set(re.findall(r"(\S+)@(\S+)", table))


def copy_stripped(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
    target.chmod(0o755)
    subprocess.run(["strip", "--strip-unneeded", target], check=True)


def patch(file: Path, *arguments: str) -> None:
    subprocess.run(["patchelf", *arguments, file], check=True)


def search_only(file: Path, *folders: Path) -> None:
    """Sets a relative run path, of the kind that outranks LD_LIBRARY_PATH."""
    relative = [f"$ORIGIN/{folder.relative_to(file.parent, walk_up=True)}" for folder in folders]
    patch(file, "--force-rpath", "--set-rpath", ":".join(relative))
