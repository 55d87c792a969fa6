"""Whole models: checks the answers of flatrun, ONNX Runtime and OpenVINO, and times the three in turns."""

from __future__ import annotations

import statistics
from importlib.metadata import version

import numpy as np
from harness import Harness
from models import LENGTH, Model
from onnx_facts import Facts, examine
from peers import PEERS
from report import Answers, row, speed_up, table
from workers import ENGINES, FLATRUN, REFERENCE, in_turns, started

CHECKED_SIZES = [(1, LENGTH), (3, 17), (2, 384), (1, 1), (1, LENGTH)]  # batch and sequence length
SECONDS_PER_TURN = 0.12

SpeedUps = dict[str, float]  # by model


def check_sizes(harness: Harness, answers: Answers, model: Model) -> float:
    """The worst error over all sizes on one loaded model, from the ONNX file and from its conversion."""
    file, threads = model.file(harness.folder), max(harness.threads)
    inputs = [harness.save(f"size{i}", model.feeds(*size)) for i, size in enumerate(CHECKED_SIZES)]
    errors = []
    with (
        started(harness, [FLATRUN, REFERENCE], file, inputs[0], threads) as workers,
        started(harness, [FLATRUN], harness.convert(file), inputs[0], threads) as converted,
    ):
        for fed in inputs:
            for worker in *workers.values(), *converted.values():
                worker.ask("run", inputs=[fed])
            errors += [answers.compare(workers), answers.compare(workers | converted)]
    return float(np.max(errors))


def measure(
    harness: Harness, answers: Answers, model: Model, facts: Facts, batch: int, threads: int
) -> tuple[dict[str, float], float]:
    """Each engine's milliseconds, and flatrun's error."""
    feeds = model.feeds(batch, LENGTH)
    file, inputs = model.file(harness.folder), harness.save("timed", feeds)
    with (
        started(harness, ENGINES, file, inputs, threads, facts.axes(feeds)) as workers,
        started(harness, [REFERENCE], file, inputs, threads) as free,
    ):
        # Fixed axes let ONNX Runtime fold more, but keep some of its fusions from matching. It gets its better time.
        timed = workers | {"free": free[REFERENCE]}
        times = in_turns([*timed], harness.rounds, lambda name: timed[name].ask("time", seconds=SECONDS_PER_TURN).value)
        times[REFERENCE] = min(times[REFERENCE], times.pop("free"))
        return times, answers.compare(workers)


def print_table(harness: Harness, answers: Answers, models: dict[Model, Facts], batch: int, threads: int) -> SpeedUps:
    # The machine's speed drifts, so its peak is read beside each model, and the best counts.
    peak, measured = 0.0, {}
    for model, facts in models.items():
        peak = max(peak, harness.peak("float32", threads))
        measured[model] = measure(harness, answers, model, facts, batch, threads)
    title = f"Batch {batch}, {threads} thread{'s' * (threads > 1)}; FMA peak {peak:.0f} GFLOP/s"
    table(title, "Model", "GFLOP", *(f"{engine} ms" for engine in ENGINES), "Speed-up", "Of peak", "Error")
    speed_ups = {}
    for model, (times, error) in measured.items():
        speed_ups[model.name] = speed_up(times)
        gflop = batch * models[model].gflop
        share = 1000 * gflop / times[FLATRUN] / peak
        row(model.name, gflop, *times.values(), f"{speed_up(times):.2f}", f"{share:.0%}", f"{error:.0e}")
    worst = min(speed_ups, key=speed_ups.__getitem__)
    blanks = [""] * (1 + len(ENGINES))
    row("Geometric mean", *blanks, f"{statistics.geometric_mean(speed_ups.values()):.2f}", "", "")
    row(f"Worst: {worst}", *blanks, f"{speed_ups[worst]:.2f}", "", "")
    return speed_ups


def compare(harness: Harness, answers: Answers, models: list[Model], batches: list[int]) -> dict[int, SpeedUps]:
    """Prints a table for each batch size and thread count. Returns the first batch size's speed-ups, by threads."""
    facts = {model: examine(model.file(harness.folder), model.feeds(1, LENGTH), harness.scratch) for model in models}
    peers = " and ".join(f"{name} {version(peer.PACKAGE)}" for name, peer in PEERS.items())
    print(f"\n{peers}; float32. A speed-up is the faster one's time over flatrun's.")
    tables = [
        {threads: print_table(harness, answers, facts, batch, threads) for threads in harness.threads}
        for batch in batches
    ]
    return tables[0]
