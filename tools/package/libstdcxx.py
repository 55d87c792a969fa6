"""Lets the packages use the host's libstdc++, even if it is older than our compiler's.

A second copy in one process would not share exceptions and locales with the first. So every file is pointed at a small
library that stands in front of the host's: it claims all the symbol versions in use, and defines the few new symbols.
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from . import elf

HOSTS_NAME = "libstdc++.so.6"
FRONT_NAME = "libstdc++extras-flatrun.so"
# What GCC 12's runtime has, and the manylinux tag promises.
NEWEST_ON_HOST = {"GLIBCXX": (3, 4, 30), "CXXABI": (1, 3, 13), "GCC": (12, 0, 0), "GLIBC": (2, 35)}


def is_on_host(version: str) -> bool:
    family, _, number = version.partition("_")
    return family not in NEWEST_ON_HOST or tuple(map(int, number.split("."))) <= NEWEST_ON_HOST[family]


def write_front(users: Iterable[Path], folder: Path) -> None:
    needs = {need for user in users for need in elf.imports(user)}
    missing = sorted((symbol, version) for symbol, version in needs if not is_on_host(version))
    script = "UNUSED { local: *; };\n"
    for version in sorted({version for _, version in needs if version.startswith(("GLIBCXX_", "CXXABI_"))}):
        script += f"{version} {{ {''.join(f'{symbol}; ' for symbol, its in missing if its == version)}}};\n"
    with tempfile.NamedTemporaryFile("w") as file:
        file.write(script)
        file.flush()
        source = Path(__file__).with_name("libstdcxx_extras.cc")
        link = f"-Wl,-soname,{FRONT_NAME},--version-script={file.name}"
        subprocess.run(
            ["g++", "-std=c++20", "-O2", "-fPIC", "-shared", link, source, "-o", folder / FRONT_NAME], check=True
        )
    elf.patch(folder / FRONT_NAME, "--remove-rpath")
    defined = subprocess.check_output(["nm", "--dynamic", "--defined-only", folder / FRONT_NAME], text=True).split()
    if lacking := [symbol for symbol, version in missing if f"{symbol}@@{version}" not in defined]:
        sys.exit(f"an older host lacks {', '.join(lacking)}: define that in {source.name}")
