"""Fails if a model computes a floating-point result on the CPU under `--device cuda`."""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
from pathlib import Path

ON_DEVICE, TRANSFER = "gpu:", "transfer:"


def bench_arguments(subject: str) -> list[str]:
    folder = Path(subject)
    if not folder.is_dir():
        model, _, inputs = subject.partition("=")
        return [model, "--inputs", inputs] if inputs else [model]
    case = json.loads((folder / "case.json").read_text())
    inputs_and_outputs = [
        *(("--input", f"{name}={folder / file}") for name, file in case.get("inputs", {}).items()),
        *(("--output", name) for name in case.get("expected", {})),
    ]
    return [str(folder / "model.fb"), *(word for option in inputs_and_outputs for word in option)]


def is_misplaced(step: dict[str, str]) -> bool:
    return step["result"].startswith(("float", "bfloat")) and not step["kernel"].startswith((ON_DEVICE, TRANSFER))


def stays_on_device(flatrun: str, subject: str) -> bool:
    name = Path(subject.partition("=")[0]).name
    command = [flatrun, "bench", *bench_arguments(subject), "--device", "cuda", "--runs", "1", "--profile", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(f"FAIL {name}: exit status {done.returncode}: {done.stderr.strip()}")
        return False
    steps = json.loads(done.stdout)["profile"]
    on_device, transfers = (sum(step["kernel"].startswith(kind) for step in steps) for kind in (ON_DEVICE, TRANSFER))
    misplaced = list(filter(is_misplaced, steps))
    passed = on_device > 0 and not misplaced
    counts = f"{on_device} steps on the GPU, {len(steps) - on_device - transfers} on the CPU, {transfers} transfers"
    print(f"{'ok  ' if passed else 'FAIL'} {name}: {counts}")
    for step in misplaced:
        print("     {kernel} computed {result} for the node '{node}' ({op})".format_map(step))
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flatrun", help="the executable; FLATRUN_CUDA_LIBRARY chooses its back end")
    parser.add_argument("subjects", nargs="+", help="MODEL, MODEL=INPUTS.npz, or the folder of a conformance graph")
    args = parser.parse_args()
    passed = sum(stays_on_device(args.flatrun, subject) for subject in args.subjects)
    print(f"{passed} of {len(args.subjects)} models keep their floating-point work on the GPU")
    return 0 if passed == len(args.subjects) else 1


if __name__ == "__main__":
    sys.exit(main())
