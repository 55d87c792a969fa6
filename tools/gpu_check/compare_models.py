"""Checks flatrun's answers on the exported models against PyTorch's, then times the two in turns."""

from __future__ import annotations

import argparse
import copy
import json
import os
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch
from harness import TOLERANCE, Feeds, output_of, relative_error
from networks import FEEDS, LENGTH, load

# Of the largest value in PyTorch's float32 answer. tf32 and fp16 both keep 11 bits of each operand.
TOLERANCES = {"fp32": TOLERANCE, "tf32": 1e-2, "fp16": 1e-2}
TARGET_SPEEDUPS = {1: 1.5, 32: 1.0}  # by batch size
REHEARSED_BATCHES = [1, 4]
ROUNDS = 2
WARM_UP_SECONDS = 0.1
SECONDS_PER_TURN = 0.25
ON_TARGET, UNJUDGED = "right and on target", "right, speed not judged"


@dataclass(frozen=True)
class Case:
    precision: str
    model: str
    batch: int

    def feeds(self) -> Feeds:
        return FEEDS[self.model](self.batch, LENGTH)


@dataclass(frozen=True)
class Flatrun:
    program: Path
    device: str
    folder: Path

    def file(self, case: Case, kind: str) -> Path:
        return self.folder / f"{case.model}-{case.batch}-{case.precision}-{kind}.npz"

    def call(self, command: str, case: Case, *flags: object) -> str:
        flags += "--inputs", self.file(case, "in"), "--device", self.device, "--precision", case.precision
        return output_of(self.program, command, self.folder / f"{case.model}.onnx", *flags)

    def answer(self, case: Case) -> np.ndarray | None:
        np.savez(self.file(case, "in"), allow_pickle=False, **case.feeds())
        try:
            self.call("run", case, "--save", self.file(case, "out"))
        except subprocess.CalledProcessError:
            return None
        with np.load(self.file(case, "out")) as saved:
            return np.asarray(saved["output"])

    def median_ms(self, case: Case, runs: int) -> float:
        return float(json.loads(self.call("bench", case, "--runs", runs, "--json"))["median_ms"])


def with_float16_weights(network: Any) -> Any:
    """flatrun converts its weights once. Under inference_mode, autocast would convert them on each call."""
    network = copy.deepcopy(network)
    for module in network.modules():
        if isinstance(module, torch.nn.Linear | torch.nn.Conv2d):
            module.half()
    return network


@contextmanager
def pytorch(network: Any, feeds: Feeds, precision: str) -> Iterator[Callable[[], Any]]:
    """A function that runs the network from host inputs to a host output, as `flatrun bench` does."""
    torch.backends.cudnn.benchmark = True
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = precision == "tf32"
    if precision == "fp16":
        network = with_float16_weights(network)
    device = network.device
    inputs = [torch.from_numpy(array) for array in feeds.values()]
    with torch.inference_mode(), torch.autocast(device.type, torch.float16, enabled=precision == "fp16"):
        yield lambda: network(*(tensor.to(device) for tensor in inputs))[0].float().cpu().numpy()


def times_ms(run: Callable[[], object], seconds: float) -> list[float]:
    times: list[float] = []
    while len(times) < 3 or sum(times) < 1000 * seconds:
        start = time.perf_counter()
        run()
        times.append(1000 * (time.perf_counter() - start))
    return times


def measure(flatrun: Flatrun, case: Case, network: Any, answer: np.ndarray) -> dict[str, float]:
    with pytorch(network, case.feeds(), "fp32") as run:
        expected = run()
    ours, theirs = [], []
    with pytorch(network, case.feeds(), case.precision) as run:
        errors = {"error": relative_error(answer, expected), "pytorch_error": relative_error(run(), expected)}
        for _ in range(ROUNDS):
            times_ms(run, WARM_UP_SECONDS)
            times = times_ms(run, SECONDS_PER_TURN)
            theirs.append(statistics.median(times))
            ours.append(flatrun.median_ms(case, len(times)))
    ms, pytorch_ms = statistics.median(ours), statistics.median(theirs)
    return errors | {"ms": ms, "pytorch_ms": pytorch_ms, "speedup": pytorch_ms / ms}


def verdict(case: Case, figures: dict[str, float], device: str) -> str:
    if not figures:
        return "did not run"
    if not figures["error"] <= TOLERANCES[case.precision]:
        return "wrong answer"
    if device == "cpu":
        return UNJUDGED
    return ON_TARGET if figures["speedup"] >= TARGET_SPEEDUPS[case.batch] else "right but below target"


def compare(flatrun: Flatrun, cases: list[Case]) -> Iterator[dict[str, Any]]:
    # Starting CUDA takes longer than a run, so the untimed runs go side by side.
    with ThreadPoolExecutor(max(len(os.sched_getaffinity(0)) // 2, 1)) as pool:
        answers = list(pool.map(flatrun.answer, cases))
    networks = {name: load(flatrun.folder, name).to(flatrun.device) for name in FEEDS}
    for case, answer in zip(cases, answers, strict=True):
        figures = {} if answer is None else measure(flatrun, case, networks[case.model], answer)
        yield asdict(case) | figures | {"verdict": verdict(case, figures, flatrun.device)}


def print_row(row: dict[str, Any]) -> None:
    cells = "{error:.0e} | {pytorch_error:.0e} | {ms:.3f} | {pytorch_ms:.3f} | {speedup:.2f}" if "ms" in row else "||||"
    print(("| {model} | {precision} | {batch} | " + cells + " | {verdict} |").format_map(row))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flatrun", type=Path)
    parser.add_argument("device", choices=["cuda", "cpu"])
    parser.add_argument("folder", type=Path, help="where networks.py left the models")
    parser.add_argument("rows", type=Path, help="gets each row of the table as a line of JSON")
    args = parser.parse_args()

    on_gpu = args.device == "cuda"
    precisions, batches = (list(TOLERANCES), list(TARGET_SPEEDUPS)) if on_gpu else (["fp32"], REHEARSED_BATCHES)
    cases = [Case(*values) for values in product(precisions, FEEDS, batches)]
    print(f"PyTorch {torch.__version__} on {torch.cuda.get_device_name() if on_gpu else 'the CPU'}; {LENGTH} tokens")
    print(f"Largest errors allowed: {TOLERANCES}. Least speed-ups on a GPU, by batch: {TARGET_SPEEDUPS}.\n")
    print("| Model | Precision | Batch | Error | PyTorch's error | flatrun ms | PyTorch ms | Speed-up | Verdict |")
    print("|---|---|--:|--:|--:|--:|--:|--:|---|")
    verdicts: Counter[str] = Counter()
    with args.rows.open("w") as file:
        for row in compare(Flatrun(args.flatrun, args.device, args.folder), cases):
            print_row(row)
            print(json.dumps(row), file=file, flush=True)
            verdicts[row["verdict"]] += 1
    print("\n" + "; ".join(f"{count} {name}" for name, count in verdicts.items()))
    return 0 if verdicts.keys() <= {ON_TARGET, UNJUDGED} else 1


if __name__ == "__main__":
    sys.exit(main())
