"""Times a call as a Python program makes it: `model.run` beside ONNX Runtime's `session.run`, in one process."""

from __future__ import annotations

import importlib
import sys
import timeit
from functools import partial

from harness import Harness
from models import LENGTH, MLP, Model
from peers import OnnxRuntime
from report import Answers, row, speed_up, table
from workers import FLATRUN, REFERENCE, in_turns, worst_error

SECONDS_PER_TURN = 0.1
CALLS = {FLATRUN: "model.run({**feeds})", REFERENCE: "session.run(None, {**feeds})"}


def microseconds(timers: dict[str, timeit.Timer], engine: str) -> float:
    timer = timers[engine]
    calls = max(round(SECONDS_PER_TURN / (timer.timeit(10) / 10)), 1)
    return 1e6 * timer.timeit(calls) / calls


def python_call(harness: Harness, answers: Answers, models: list[Model]) -> None:
    sys.path.insert(0, str(harness.tools / "python/site"))
    flatrun = importlib.import_module("flatrun")
    columns = [f"{engine} µs" for engine in CALLS]
    table("One call from Python; batch 1, 1 thread", "Model", *columns, "Speed-up", "Error")
    for chosen in models or [MLP]:
        file, feeds = chosen.file(harness.folder), chosen.feeds(1, LENGTH)
        model, peer = flatrun.load(file, threads=1), OnnxRuntime(file, feeds, threads=1, fixed={"batch": 1})
        expected = dict(zip(peer.names, peer.session.run(None, feeds), strict=True))
        model.warm_up({name: array.shape for name, array in feeds.items()})
        names = {"model": model, "session": peer.session, "feeds": feeds}
        timers = {engine: timeit.Timer(call, globals=names) for engine, call in CALLS.items()}
        times = in_turns([*CALLS], harness.rounds, partial(microseconds, timers))
        error = answers.check(f"{chosen.name} from Python", worst_error(model.run(feeds), expected))
        row(chosen.name, *times.values(), f"{speed_up(times):.2f}", f"{error:.0e}")
