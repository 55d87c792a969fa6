"""Packs the GPU check for a machine that has only the CUDA toolkit, Python, PyTorch, transformers and onnx."""

from __future__ import annotations

import argparse
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import flatbuffers  # type: ignore[import-untyped]

ROOT = Path(__file__).resolve().parents[2]
ENVIRONMENT = Path(os.environ["FLATRUN_ENV"]).resolve()
NAME = "flatrun-gpu-check"
LIMIT_MIB = 60
TARGETS = [
    "//tools:flatrun",
    "//kernels/cuda:libflatrun_cuda.so",
    "//tests/device:libflatrun_test_device.so",
    "//tests/device:kernels_test",
]
SCRIPTS = [
    *(path for path in sorted(ROOT.glob("tools/gpu_check/*.py")) if path.name != "pack.py"),
    ROOT / "tools/bench/harness.py",
    ROOT / "tools/bench/models.py",
]


def build() -> list[Path]:
    if subprocess.run(["bazel", "build", *TARGETS], cwd=ROOT, check=False).returncode != 0:
        sys.exit("the programs did not build; the CUDA back end needs nvcc")
    return [ROOT / "bazel-bin" / target.removeprefix("//").replace(":", "/") for target in TARGETS]


def libraries_from_environment(program: Path) -> dict[str, Path]:
    """By the names that the loader looks for. glibc and NVIDIA's libraries are not in the environment."""
    found = re.findall(r"(\S+) => (/.*) \(0x", subprocess.check_output(["ldd", program], text=True))
    return {name: Path(path) for name, path in found if Path(path).resolve().is_relative_to(ENVIRONMENT)}


def search_beside_itself(file: Path) -> None:
    """Overwrites the start of the run path, which outranks LD_LIBRARY_PATH and names the build environment."""
    dynamic_section = subprocess.check_output(["readelf", "--dynamic", file])
    origin = b"$ORIGIN\0"
    for path in re.findall(rb"\(R(?:UN)?PATH\).*\[(/.*)\]", dynamic_section):
        old = path + b"\0"
        if len(old) < len(origin):
            sys.exit(f"the run path of {file.name} is too short to overwrite")
        file.write_bytes(file.read_bytes().replace(old, origin + old[len(origin) :]))


def gather(programs: list[Path], folder: Path) -> None:
    files = {program.name: program for program in programs}
    files["libdnnl.so.3"] = ENVIRONMENT / "lib/libdnnl.so.3"  # loaded at its first use, so ldd does not list it
    for program in programs:
        files |= libraries_from_environment(program)
    for name, source in files.items():
        shutil.copyfile(source, folder / name)
        (folder / name).chmod(0o755)
        search_beside_itself(folder / name)
    subprocess.run(["strip", *(folder / program.name for program in programs)], check=True)
    for program in programs:
        if stray := libraries_from_environment(folder / program.name):
            sys.exit(f"the packed {program.name} still takes {', '.join(stray)} from the build environment")


def as_packed(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    if "__pycache__" in member.name:
        return None
    return member.replace(mode=member.mode | 0o200, uid=0, gid=0, uname="", gname="", deep=False)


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
    with tempfile.TemporaryDirectory() as programs:
        gather(build(), Path(programs))
        Path(programs).chmod(0o755)
        write(contents | {"bin": Path(programs)}, ROOT / "dist" / f"{NAME}.tar.xz")


if __name__ == "__main__":
    main()
