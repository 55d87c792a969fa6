"""Checks flatrun's CUDA back end on this machine. Run it in the bundle that `./dev gpu-check` packs."""

from __future__ import annotations

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

from onnx import parser as onnx_parser
from stages import FAILED, OUT_OF_TIME, PASSED, SKIPPED, Outcome, Stage, run

BUNDLE = Path(__file__).resolve().parent
FLATRUN, KERNELS_TEST = BUNDLE / "bin/flatrun", BUNDLE / "bin/kernels_test"
CONFORMANCE = BUNDLE / "conformance"
BACK_ENDS = {"cuda": BUNDLE / "bin/libflatrun_cuda.so", "cpu": BUNDLE / "bin/libflatrun_test_device.so"}
TOOLKIT = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
KERNELS_PASSED = "All tests passed"
SMALLEST_MODEL = '<ir_version: 8, opset_import: ["" : 17]> g (float[4] x) => (float[4] y) { y = Relu(x) }'

# The stages in order, each with its share of the time. What one leaves unused goes to the next.
SHARES = {
    "kernels": 45,
    "export": 75,
    "placement": 30,
    "models": 180,
    "conformance": 140,
    "memcheck": 50,
    "racecheck": 50,
}
NEED_EXPORT = {"placement", "models"}


def set_environment(device: str) -> None:
    """The packed programs find the packed libraries by themselves, so Python never sees those."""
    # PyTorch's wheels come first, so that both engines run on the same cuBLAS and cuDNN.
    folders = [folder for packages in sys.path for folder in sorted(Path(packages).glob("nvidia/*/lib"))]
    search_path = [*folders, os.environ.get("LD_LIBRARY_PATH"), TOOLKIT / "lib64"]
    os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(str(folder) for folder in search_path if folder)
    os.environ["FLATRUN_CUDA_LIBRARY"] = str(BACK_ENDS[device])
    os.environ["PYTHONUNBUFFERED"] = "1"


def require_device(scratch: Path) -> None:
    model = scratch / "smallest"
    model.write_bytes(onnx_parser.parse_model(SMALLEST_MODEL).SerializeToString())
    command = [str(FLATRUN), "bench", str(model), "--device", "cuda", "--runs", "1"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    if done.returncode != 0:
        sys.exit(
            f"Nothing was checked: flatrun cannot use the device (exit status {done.returncode}).\n"
            f"{done.stderr}Without a GPU, rehearse with --device cpu."
        )


def sanitized(device: str, *flags: str) -> Stage:
    if device != "cuda":
        return Stage([], skip_because="compute-sanitizer needs a GPU")
    sanitizer = shutil.which("compute-sanitizer") or shutil.which(TOOLKIT / "bin/compute-sanitizer")
    if not sanitizer:
        return Stage([], skip_because="compute-sanitizer is not installed")
    return Stage([sanitizer, "--error-exitcode", 1, *flags, KERNELS_TEST], must_print=KERNELS_PASSED)


def stage(name: str, device: str, scratch: Path) -> Stage:
    match name:
        case "kernels":
            return Stage([KERNELS_TEST], must_print=KERNELS_PASSED)
        case "export":
            return Stage([sys.executable, BUNDLE / "networks.py", scratch])
        case "placement":
            models = [f"{model}={model.with_suffix('.npz')}" for model in sorted(scratch.glob("*.onnx"))]
            graphs = sorted(CONFORMANCE.glob("graphs/samediff_*"))
            return Stage([sys.executable, BUNDLE / "placement.py", FLATRUN, *models, *graphs])
        case "models":
            return Stage([sys.executable, BUNDLE / "compare_models.py", FLATRUN, device, scratch, scratch / "rows"])
        case "conformance":
            arguments = shlex.quote(str(FLATRUN)), "graphs", "core", "--flags=--device cuda"
            absent = "" if CONFORMANCE.exists() else "the suites were not packed"
            return Stage([sys.executable, CONFORMANCE / "check.py", *arguments], skip_because=absent)
        case "memcheck":
            # flatrun checks its own CUDA calls, and NVIDIA's libraries probe with calls that may fail.
            return sanitized(device, "--tool", "memcheck", "--report-api-errors", "no")
        case "racecheck":
            # Only our kernels: those of cuBLAS and cuDNN would take most of the time.
            return sanitized(device, "--tool", "racecheck", "--kernel-name", "kns=flatrun")
    raise KeyError(name)


def run_stages(names: list[str], device: str, scratch: Path, deadline: float) -> dict[str, Outcome]:
    outcomes = dict.fromkeys(SHARES, Outcome(SKIPPED, "not asked for"))
    seconds_per_share = (deadline - time.monotonic()) / sum(SHARES[name] for name in names)
    for position, name in enumerate(names):
        if name in NEED_EXPORT and outcomes["export"].status != PASSED:
            outcomes[name] = Outcome(SKIPPED, "the models were not exported")
            continue
        reserved = seconds_per_share * sum(SHARES[later] for later in names[position + 1 :])
        limit = deadline - time.monotonic() - reserved
        print(f"\n== {name} (at most {limit:.0f} s)", flush=True)
        outcomes[name] = run(stage(name, device, scratch), limit)
    return outcomes


def report(outcomes: dict[str, Outcome], device: str, rows: Path, destination: Path) -> None:
    stages = {name: asdict(outcome) for name, outcome in outcomes.items()}
    models = list(map(json.loads, rows.read_text().splitlines())) if rows.exists() else []
    destination.write_text(json.dumps({"device": device, "stages": stages, "models": models}, indent=1))
    print("\n== summary" if device == "cuda" else "\n== summary of a rehearsal: nothing ran on a GPU")
    for name, outcome in outcomes.items():
        print(f"{name:<12} {outcome.status:<11} {outcome.seconds:4.0f} s  {outcome.detail}")
    print(f"The report is in {destination}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=BACK_ENDS, default="cuda", help="cpu rehearses, with the test device")
    parser.add_argument("--only", nargs="+", choices=SHARES, default=list(SHARES), help="the stages to run")
    parser.add_argument("--seconds", type=float, default=570, help="the limit for all stages together (%(default)s)")
    parser.add_argument("--report", type=Path, default="report.json", help="where the JSON goes (%(default)s)")
    args = parser.parse_args()
    if not FLATRUN.exists():
        parser.error(f"there is no {FLATRUN}: pack the bundle with ./dev gpu-check, and run its copy of this script")
    if not args.report.parent.is_dir():
        parser.error(f"there is no folder {args.report.parent} for the report")

    deadline = time.monotonic() + args.seconds
    wanted = {*args.only, "export"} if NEED_EXPORT.intersection(args.only) else args.only
    set_environment(args.device)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        require_device(scratch)
        outcomes = run_stages([name for name in SHARES if name in wanted], args.device, scratch, deadline)
        report(outcomes, args.device, scratch / "rows", args.report)
    statuses = {outcome.status for outcome in outcomes.values()}
    return 0 if PASSED in statuses and statuses.isdisjoint({FAILED, OUT_OF_TIME}) else 1


if __name__ == "__main__":
    sys.exit(main())
