"""What the packages ask of a host, and the check that they ask no more."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from . import elf
from .project import MACHINE

PLATFORM = "manylinux_2_28"
ALSO_FROM_HOST = r"ld-linux|libcublasLt\.|libcudnn"
STANDARD_STREAMS = {"_ZSt3cin", "_ZSt4cout", "_ZSt4cerr", "_ZSt4clog"}


def read_policy() -> tuple[set[str], set[str]]:
    """The libraries and the symbol versions that every host of the platform has."""
    (table,) = Path(os.environ["FLATRUN_PACKAGE_ENV"]).glob("lib/python3.11/*/auditwheel/policy/manylinux-policy.json")
    (policy,) = [policy for policy in json.loads(table.read_text()) if policy["name"] == PLATFORM]
    families = policy["symbol_versions"][MACHINE]
    return set(policy["lib_whitelist"]), {f"{family}_{number}" for family in families for number in families[family]}


def excessive_needs(files: list[Path]) -> Iterator[str]:
    libraries, versions = read_policy()
    packed = {file.name for file in files}
    for file in files:
        needs = elf.needs(file)
        for library in needs.keys() - packed:
            if library in libraries:
                yield from (f"{file.name} needs {version} of {library}" for version in needs[library] - versions)
            elif not re.match(ALSO_FROM_HOST, library):
                yield f"{file.name} needs {library}"
        # No symbol version shows this. Since GCC 13 the runtime constructs the streams, and before that their user did.
        if "libstdc++.so.6" in needs and STANDARD_STREAMS & elf.symbols(file, "--dynamic", "--undefined-only").keys():
            yield f"{file.name} uses the standard streams, which an older libstdc++ leaves unconstructed"


def variables(file: Path) -> set[str]:
    """Those of C++ that can change, hidden ones too. Names with _ZT are of vtables and type information."""
    kinds = elf.symbols(file, "--defined-only")
    return {name for name, kind in kinds.items() if kind in "bBdD" and re.match("_Z[^T]", name)}


def duplicated_state(guests: Iterable[Path]) -> Iterator[str]:
    """A function from libstdc++.a may bring a variable along, such as a locale's, that must be one in a process."""
    of_runtime = variables(Path(os.environ["FLATRUN_OLDEST_RUNTIME"], "lib/libstdc++.so.6"))
    for guest in guests:
        for name in variables(guest) & of_runtime:
            yield f"{guest.name} has its own {name}: define what brings that in third_party/host_runtime.cc"


def check(files: list[Path], unstripped_guests: Iterable[Path]) -> None:
    if faults := sorted([*excessive_needs(files), *duplicated_state(unstripped_guests)]):
        sys.exit("\n  ".join([f"the package would not work on every host of {PLATFORM}:", *faults]))
