"""Single ops on large tensors: checks flatrun's answers against PyTorch's, then times the two in turns."""

from __future__ import annotations

import ctypes
import json
import statistics
import time
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from harness import TOLERANCE, Feeds, Harness, output_of, relative_error
from op_cases import COUNTING_LOOP, Case, Node, cases

SECONDS_PER_TURN = 0.15
WARM_UP_SECONDS = 0.1
OPENMP_SPIN_SECONDS = 0.22
LOOP_ITERATIONS = 100_000


def keep_freed_memory() -> None:
    """flatrun reuses its outputs. Without this, PyTorch would pay for fresh pages on each call."""
    trim_threshold, most_mappings = -1, -4
    ctypes.CDLL(None).mallopt(trim_threshold, 1 << 30)
    ctypes.CDLL(None).mallopt(most_mappings, 0)


def build(harness: Harness, nodes: list[Node], inputs: Feeds, constants: Feeds) -> tuple[Path, Path, np.ndarray]:
    """The graph's file, the file of its inputs, and its result "y"."""
    description, model, results = (harness.scratch / name for name in ("nodes.json", "op.fb", "results.npz"))
    described = [asdict(node) | {"inputs": list(node.inputs), "outputs": list(node.outputs)} for node in nodes]
    description.write_text(json.dumps(described))
    fed = harness.save("inputs", inputs)
    output_of(harness.tools / "bench/build_graph", description, fed, harness.save("constants", constants), model)
    harness.flatrun("run", model, "--inputs", fed, "--save", results)
    with np.load(results) as saved:
        return model, fed, saved["y"]


def time_pytorch(case: Case, threads: int, runs: int) -> float:
    torch.set_num_threads(threads)
    tensors = [torch.tensor(array) for array in case.inputs.values()]

    def timed_run() -> float:
        start = time.perf_counter()
        case.peer(*tensors)
        return time.perf_counter() - start

    warmed = 0.0
    while warmed < WARM_UP_SECONDS:
        warmed += timed_run()
    median = statistics.median(timed_run() for _ in range(runs))
    time.sleep(OPENMP_SPIN_SECONDS if threads > 1 else 0)  # its workers would spin through flatrun's turn
    return 1000 * median


def time_both(harness: Harness, case: Case, model: Path, fed: Path, threads: int) -> tuple[float, float]:
    runs = harness.runs_in(SECONDS_PER_TURN, model, fed, threads)
    ours, theirs = [], []
    for _ in range(harness.rounds):
        ours.append(harness.bench(model, fed, threads, runs)["median_ms"])
        theirs.append(time_pytorch(case, threads, runs))
    return statistics.median(ours), statistics.median(theirs)


def time_loop(harness: Harness) -> bool:
    model, fed, count = build(
        harness, COUNTING_LOOP, {"x": np.array(LOOP_ITERATIONS)}, {"zero": np.array(0), "one": np.array(1)}
    )
    milliseconds = statistics.median(harness.bench(model, fed, 1, 3)["median_ms"] for _ in range(harness.rounds))
    print(f"\nScalar while loop: {1000 * LOOP_ITERATIONS / milliseconds:,.0f} iterations a second")
    return bool(count == LOOP_ITERATIONS)


def compare(harness: Harness, containing: str) -> list[str]:
    """Prints the table, and returns the names of the cases that gave wrong answers."""
    keep_freed_memory()
    torch.set_grad_enabled(False)
    print(f"\nPyTorch {torch.__version__}; float32; milliseconds\n")
    print("| Op |" + "".join(f" flatrun, {n} | PyTorch, {n} | Speed-up |" for n in harness.threads))
    print("|---|" + "--:|--:|--:|" * len(harness.threads))
    wrong = []
    speed_ups: list[list[float]] = []
    for case in (case for case in cases() if containing in case.name):
        model, fed, result = build(harness, [case.node], case.inputs, case.constants)
        if not relative_error(result, case.peer(*map(torch.tensor, case.inputs.values())).numpy()) <= TOLERANCE:
            wrong.append(case.name)
        times = [time_both(harness, case, model, fed, threads) for threads in harness.threads]
        speed_ups.append([theirs / ours for ours, theirs in times])
        print(f"| {case.name} |" + "".join(f" {a:.2f} | {b:.2f} | {b / a:.2f} |" for a, b in times), flush=True)
    means = [statistics.geometric_mean(column) for column in zip(*speed_ups, strict=True)]
    print("| Geometric mean |" + "".join(f" | | {mean:.2f} |" for mean in means))
    return wrong if time_loop(harness) else [*wrong, "the while loop"]
