"""The part that the tarball and the wheel share: bin/, lib/, and in lib/flatrun/ the libraries that those need.

A program has its process to itself, so it brings a whole C++ runtime. A guest, which is loaded into someone else's
program, must use the runtime of that host, so it is linked against the oldest one (//third_party:host_runtime).
"""

from __future__ import annotations

from pathlib import Path

from . import elf, promise
from .project import output_of

SERVER = "//tools:flatrun-serve"
PROGRAMS = ["//tools:flatrun", SERVER]
LIBRARY = "//:libflatrun.so.1"
TARGETS = [*PROGRAMS, LIBRARY]

LIBSTDCXX = "libstdc++.so.6"
LIBGCC = "libgcc_s.so.1"

# Libraries of the guests that come built for a newer runtime than a host may have. No exception, and no object that
# the runtime owns, may pass through one of these, since it gets a copy to itself.
ISOLATED = {"libdnnl.so.3": LIBSTDCXX, "libhwy.so.1": LIBGCC}


def private_name(library: str, owner: str = "flatrun") -> str:
    """The loader takes libraries of one name for the same, and the host may have its own libcrypto or oneDNN."""
    return library.replace(".so", f"-{owner}.so", 1)


def built_files() -> dict[str, Path]:
    """The files of TARGETS, by their place in a package."""
    programs = [output_of(target) for target in PROGRAMS]
    back_ends = Path(f"{output_of(SERVER)}.runfiles").glob("*/tools/libflatrun_cuda.so")  # none without a CUDA toolkit
    libraries = [output_of(LIBRARY), *back_ends]
    return {f"bin/{file.name}": file for file in programs} | {f"lib/{file.name}": file for file in libraries}


def isolate(library: Path, runtime: str, source: Path) -> None:
    """Gives the library a copy of the runtime that shares no symbol with another in the process."""
    copy = library.with_name(private_name(runtime, library.name.partition(".")[0]))
    elf.copy_stripped(source, copy)
    elf.patch(copy, "--set-soname", copy.name, "--remove-rpath")
    elf.replace_needed(library, {runtime: copy.name})
    names = elf.exports(source)
    if runtime == LIBSTDCXX:  # or the host's instances of the same templates, which use its runtime, would be taken
        names |= {name for name in elf.exports(library) if name.startswith("_Z")}
    for file in library, copy:
        elf.add_suffix(file, names, ".flatrun")


def install(files: dict[str, Path], prefix: Path) -> list[Path]:
    """Makes the files run from any folder. Returns what was taken from the environment for that."""
    guests = {place: file for place, file in files.items() if not place.startswith("bin/")}
    needed = elf.ONEDNN | elf.libraries_from_environment(*files.values())
    for_guests = elf.ONEDNN | elf.libraries_from_environment(*guests.values())
    private = {name: private_name(name) for name in needed.keys() - {LIBSTDCXX, LIBGCC}}
    private_with_runtime = private | {LIBSTDCXX: private_name(LIBSTDCXX)}
    folder = prefix / "lib/flatrun"

    def add(source: Path, copy: Path, is_for_guests: bool) -> None:
        elf.copy_stripped(source, copy)
        elf.replace_needed(copy, private if is_for_guests else private_with_runtime)
        elf.search_only(copy, folder, prefix / "lib")

    for place, source in files.items():
        add(source, prefix / place, place in guests)
    for name, copy in private.items():
        add(needed[name], folder / copy, name in for_guests)
        elf.patch(folder / copy, "--set-soname", copy)
    # It keeps its soname, so that whatever else a program loads, such as the CUDA back end, takes it for the host's.
    add(needed[LIBSTDCXX], folder / private_name(LIBSTDCXX), is_for_guests=False)
    for name, runtime in ISOLATED.items():
        isolate(folder / private[name], runtime, needed[runtime])

    promise.check([*(prefix / place for place in files), *folder.iterdir()], guests.values())
    return list(needed.values())
