"""Packs the GPU check for a machine that has only the CUDA toolkit, Python, PyTorch, transformers and onnx."""

from __future__ import annotations

import argparse
import sys
import tarfile
import tempfile
from pathlib import Path

import flatbuffers  # type: ignore[import-untyped]

from . import elf, tarball
from .project import ROOT, build, output_of

NAME = "flatrun-gpu-check"
LIMIT_MIB = 60
TARGETS = [
    "//tools:flatrun",
    "//kernels/cuda:libflatrun_cuda.so",
    "//tests/device:libflatrun_test_device.so",
    "//tests/device:kernels_test",
]
SCRIPTS = [
    *sorted(ROOT.glob("tools/gpu_check/*.py")),
    ROOT / "tools/bench/harness.py",
    ROOT / "tools/bench/models.py",
]


def gather(programs: list[Path], folder: Path) -> None:
    elf.copy_with_libraries({folder / program.name: program for program in programs}, folder)
    for program in programs:
        if stray := elf.libraries_from_environment(folder / program.name):
            sys.exit(f"the packed {program.name} still takes {', '.join(stray)} from the build environment")


def as_packed(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    return None if "__pycache__" in member.name else tarball.as_packed(member)


def write(contents: dict[str, Path], archive: Path) -> None:
    archive.parent.mkdir(exist_ok=True)
    unfinished = archive.with_suffix(".partial")
    with tarfile.open(unfinished, "w:xz", preset=3, dereference=True) as tar:
        for name, source in contents.items():
            tar.add(source, f"{NAME}/{name}", filter=as_packed)
    size = unfinished.stat().st_size / 2**20
    if size >= LIMIT_MIB:
        unfinished.unlink()
        sys.exit(f"the bundle is {size:.1f} MiB, and must be under {LIMIT_MIB}")
    unfinished.rename(archive)
    print(f"{archive}: {size:.1f} MiB. Unpack it, and run `python3 {NAME}/check.py`.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev gpu-check", description=__doc__)
    parser.add_argument("--conformance", type=Path, metavar="FOLDER", help="pack these conformance suites too")
    suites = parser.parse_args().conformance
    contents = {script.name: script for script in SCRIPTS}
    if suites:
        if not (suites / "check.py").is_file():
            parser.error(f"{suites} has no check.py, so it is not the folder of the conformance suites")
        # Their runner imports flatbuffers, which is pure Python.
        contents |= {"conformance": suites, "conformance/flatbuffers": Path(flatbuffers.__file__).parent}
    build(*TARGETS)
    with tempfile.TemporaryDirectory() as programs:
        gather([output_of(target) for target in TARGETS], Path(programs))
        Path(programs).chmod(0o755)
        write(contents | {"bin": Path(programs)}, ROOT / "dist" / f"{NAME}.tar.xz")


if __name__ == "__main__":
    main()
