"""Uses of a model other than the same call over and over. Each prints a table."""

from __future__ import annotations

import statistics
from collections.abc import Callable
from functools import partial

import numpy as np
from harness import Harness
from long_graphs import SHAPES, WIDTH
from models import LENGTH, MLP, MODELS, Model
from report import Answers, row, speed_up, table
from workers import ENGINES, FLATRUN, REFERENCE, Reply, Worker, in_turns, started, worst_error

SECONDS_PER_TURN = 0.3
COUNTED_CALLS = 1000
CHANGING_CALLS, CHANGING_CALLS_PER_TURN = 1000, 50
CHANGING_MODELS = ["minilm", "lstm_tagger"]
NODE_COUNTS = [10_000, 100_000]
MOST_LOADS = 3  # rounds, where each needs a fresh process


def calls_per_second(worker: Worker, callers: int) -> float:
    return worker.ask("share", callers=callers, seconds=SECONDS_PER_TURN).value


def throughput(harness: Harness, answers: Answers, models: list[Model]) -> None:
    table("Calls a second on one shared model; batch 1, a thread for each caller", "Model", "1 caller", "2", "Speed-up")
    for model in models or MODELS:
        inputs = harness.save("timed", model.feeds(1, LENGTH))
        with started(harness, [FLATRUN, REFERENCE], model.file(harness.folder), inputs, 1) as workers:
            rates = in_turns([1, 2], harness.rounds, partial(calls_per_second, workers[FLATRUN]))
            answers.compare(workers)
        row(model.name, rates[1], rates[2], f"{rates[2] / rates[1]:.2f}")


def microseconds(workers: dict[str, Worker], engine: str) -> float:
    return 1000 * workers[engine].ask("time", seconds=SECONDS_PER_TURN).value


def small(harness: Harness, answers: Answers, models: list[Model]) -> None:
    columns = [f"{engine} µs" for engine in ENGINES]
    table("One call; batch 1, 1 thread", "Model", *columns, "flatrun's allocations a call")
    for model in models or [MLP]:
        inputs = harness.save("timed", model.feeds(1, LENGTH))
        with started(harness, ENGINES, model.file(harness.folder), inputs, 1, {"batch": 1}) as workers:
            times = in_turns(ENGINES, harness.rounds, partial(microseconds, workers))
            allocations = workers[FLATRUN].ask("count_allocations", calls=COUNTED_CALLS).value
            answers.compare(workers)
        row(model.name, *times.values(), f"{allocations / COUNTED_CALLS:g}")


def cold_start(harness: Harness, answers: Answers, models: list[Model]) -> None:
    threads = max(harness.threads)
    columns = f"{FLATRUN} ms", f"{REFERENCE} ms", "Speed-up", f"{FLATRUN} MiB", f"{REFERENCE} MiB"
    table(f"Loading and the first answer, and peak memory; batch 1, threads: {threads}", "Model", *columns)
    for model in models or MODELS:
        file, inputs = model.file(harness.folder), harness.save("timed", model.feeds(1, LENGTH))
        files = {FLATRUN: harness.convert(file), REFERENCE: file}
        firsts: dict[str, list[Reply]] = {engine: [] for engine in files}
        for _ in range(min(harness.rounds, MOST_LOADS)):
            with (
                started(harness, [FLATRUN], files[FLATRUN], inputs, threads) as ours,
                started(harness, [REFERENCE], files[REFERENCE], inputs, threads) as theirs,
            ):
                answers.compare(ours | theirs)
                for engine, worker in (ours | theirs).items():
                    firsts[engine].append(worker.first)
        times = {engine: statistics.median(reply.value for reply in replies) for engine, replies in firsts.items()}
        peaks = [statistics.median(reply.peak_mb for reply in replies) for replies in firsts.values()]
        row(model.name, *times.values(), f"{speed_up(times):.2f}", *peaks)


def changing_shapes(harness: Harness, answers: Answers, models: list[Model]) -> None:
    lengths = np.random.default_rng(0).integers(1, LENGTH + 1, CHANGING_CALLS).tolist()
    turns = np.reshape(lengths, (-1, CHANGING_CALLS_PER_TURN))
    marks = [len(turns) * quarter // 4 for quarter in range(1, 5)]
    title = f"Mean of {CHANGING_CALLS:,} calls, each with a random length from 1 to {LENGTH}; batch 1"
    memory = f"flatrun MiB after {', '.join(f'{mark * CHANGING_CALLS_PER_TURN:,}' for mark in marks)} calls"
    table(title, "Model", "Threads", *(f"{engine} ms" for engine in ENGINES), "Speed-up", memory)
    for model in models or [model for model in MODELS if model.name in CHANGING_MODELS]:
        inputs = {length: harness.save(f"length{length}", model.feeds(1, length)) for length in set(lengths)}
        for threads in harness.threads:
            replies: dict[str, list[Reply]] = {engine: [] for engine in ENGINES}
            with started(harness, ENGINES, model.file(harness.folder), inputs[lengths[-1]], threads) as workers:
                for turn in turns:
                    for engine, worker in workers.items():
                        replies[engine].append(worker.ask("run", inputs=[inputs[length] for length in turn]))
                    answers.compare(workers)
            times = {engine: sum(reply.value for reply in replies[engine]) / CHANGING_CALLS for engine in ENGINES}
            resident = ", ".join(f"{replies[FLATRUN][mark - 1].resident_mb:.0f}" for mark in marks)
            row(model.name, threads, *times.values(), f"{speed_up(times):.2f}", resident)


def planning(harness: Harness, answers: Answers, _models: list[Model]) -> None:
    table("Loading an ONNX file and running it once", "Graph", *(f"{n:,} nodes, ms" for n in NODE_COUNTS))
    x = np.random.default_rng(0).standard_normal((1, WIDTH), np.float32)
    inputs = harness.save("timed", {"input": x})
    files = {nodes: harness.scratch / f"{nodes}_nodes.onnx" for nodes in NODE_COUNTS}
    expected: dict[int, np.ndarray] = {}

    def load_and_run(shape: str, nodes: int) -> float:
        with started(harness, [FLATRUN], files[nodes], inputs, 1) as workers:
            answers.check(
                f"{shape}, {nodes} nodes", worst_error(workers[FLATRUN].results(), {"output": expected[nodes]})
            )
            return workers[FLATRUN].first.value

    for shape, build in SHAPES.items():
        for nodes, file in files.items():
            graph, expected[nodes] = build(nodes, x)
            graph.save(file)
        try:
            row(shape, *in_turns(NODE_COUNTS, harness.rounds, partial(load_and_run, shape)).values())
        except TimeoutError as error:
            row(shape, "", error)


# An empty list of models stands for the scenario's usual ones.
SCENARIOS: dict[str, Callable[[Harness, Answers, list[Model]], None]] = {
    "throughput": throughput,
    "small": small,
    "cold": cold_start,
    "shapes": changing_shapes,
    "planning": planning,
}
