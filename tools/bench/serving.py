"""`flatrun serve` on loopback: its throughput beside calls in the process, and its latency under overload.

The clients share the server's cores, so they send binary tensors that are encoded beforehand.
"""

from __future__ import annotations

import http.client
import json
import os
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from harness import Feeds, Harness
from models import LENGTH, MODELS, Model
from report import Answers, row, table
from workers import FLATRUN, PATIENCE_SECONDS, in_turns, started, worst_error

CLIENTS = 8
SECONDS_PER_TURN = 2.0
QUEUE = 16
OVERLOAD, OVERLOAD_SECONDS = 2, 10  # times the server's throughput
OVERLOAD_CLIENTS = 64  # enough that no request waits for one
JSON_SIZE = "Inference-Header-Content-Length"
DATATYPES = {"float32": "FP32", "int64": "INT64"}
DTYPES = {datatype: dtype for dtype, datatype in DATATYPES.items()}
SERVED, REFUSED = 200, 429


@dataclass(frozen=True)
class Question:
    json_size: int
    body: bytes
    expected: Feeds


@dataclass(frozen=True)
class Outcome:
    status: int
    error: float
    time: float  # when the answer was complete


def questions_for(harness: Harness, model: Model) -> list[Question]:
    """All differ, so that an answer to the wrong client shows. `flatrun run` gives the right ones."""
    questions, results = [], harness.scratch / "expected.npz"
    samples = model.feeds(CLIENTS, LENGTH)
    for client in range(CLIENTS):
        feeds = {name: array[client : client + 1] for name, array in samples.items()}
        harness.flatrun("run", model.file(harness.folder), "--inputs", harness.save("asked", feeds), "--save", results)
        inputs = [
            {
                "name": name,
                "datatype": DATATYPES[x.dtype.name],
                "shape": x.shape,
                "parameters": {"binary_data_size": x.nbytes},
            }
            for name, x in feeds.items()
        ]
        text = json.dumps({"inputs": inputs, "parameters": {"binary_data_output": True}}).encode()
        with np.load(results) as expected:
            questions.append(
                Question(len(text), b"".join([text, *(x.tobytes() for x in feeds.values())]), dict(expected))
            )
    return questions


@contextmanager
def serving(harness: Harness, model: Path) -> Iterator[str]:
    """The address of a server with the default threads and workers."""
    command = [str(harness.tools / "flatrun"), "serve", f"model={model}", "--http-port=0", f"--max-queue={QUEUE}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        assert server.stdout and server.stderr
        try:
            if not (line := server.stdout.readline()):
                raise ChildProcessError(server.stderr.read())
            yield line.split("//")[1].strip()
        finally:
            server.terminate()


def connect(address: str) -> closing[http.client.HTTPConnection]:
    return closing(http.client.HTTPConnection(address, timeout=PATIENCE_SECONDS))


def ask(connection: http.client.HTTPConnection, question: Question) -> Outcome:
    connection.request("POST", "/v2/models/model/infer", question.body, {JSON_SIZE: str(question.json_size)})
    response = connection.getresponse()
    body = response.read()
    now = time.perf_counter()
    if response.status == REFUSED:
        return Outcome(REFUSED, 0, now)
    if response.status != SERVED:
        raise ChildProcessError(f"the server answered {response.status}: {body!r}")
    results, at = {}, int(response.headers[JSON_SIZE])
    for output in json.loads(body[:at])["outputs"]:
        result = np.ndarray(output["shape"], DTYPES[output["datatype"]], body, at)
        results[output["name"]] = result
        at += result.nbytes
    return Outcome(SERVED, worst_error(results, question.expected), now)


def keep_asking(address: str, until: float, question: Question) -> list[Outcome]:
    outcomes: list[Outcome] = []
    with connect(address) as connection:
        while len(outcomes) < 2 or outcomes[-1].time < until:
            outcomes.append(ask(connection, question))
    return outcomes


def served_per_second(address: str, questions: list[Question], errors: list[float]) -> float:
    """Each client is timed from its first answer, when the queue has filled."""
    with ThreadPoolExecutor(len(questions)) as pool:
        clients = list(pool.map(partial(keep_asking, address, time.perf_counter() + SECONDS_PER_TURN), questions))
    errors += [each.error if each.status == SERVED else np.inf for client in clients for each in client]
    return sum((len(client) - 1) / (client[-1].time - client[0].time) for client in clients)


def throughputs(
    harness: Harness, model: Path, address: str, questions: list[Question], inputs: Path, errors: list[float]
) -> list[float]:
    """In the process with a caller for each core and with one caller on all, then through the server."""
    cores = len(os.sched_getaffinity(0))
    with (
        started(harness, [FLATRUN], model, inputs, 1) as apart,
        started(harness, [FLATRUN], model, inputs, cores) as pooled,
    ):
        ways = [
            lambda: apart[FLATRUN].ask("share", callers=cores, seconds=SECONDS_PER_TURN).value,
            lambda: pooled[FLATRUN].ask("share", callers=1, seconds=SECONDS_PER_TURN).value,
            lambda: served_per_second(address, questions, errors),
        ]
        return list(in_turns(ways, harness.rounds, lambda way: way()).values())


def overload(address: str, questions: list[Question], rate: float, errors: list[float]) -> list[object]:
    """Requests leave on a fixed schedule, whatever the answers do, and are timed from when they were due.

    One that gets no answer, or any but a result or a refusal, ends the benchmark.
    """

    def ask_once(number: int) -> Outcome:
        with connect(address) as connection:
            return ask(connection, questions[number % len(questions)])

    due = time.perf_counter() + np.arange(0, OVERLOAD_SECONDS, 1 / rate)
    with ThreadPoolExecutor(OVERLOAD_CLIENTS) as pool:
        pending = []
        for number, moment in enumerate(due):
            time.sleep(max(moment - time.perf_counter(), 0))
            pending.append(pool.submit(ask_once, number))
    outcomes = [each.result() for each in pending]
    errors += [each.error for each in outcomes]
    milliseconds = 1000 * (np.array([each.time for each in outcomes]) - due)
    cells: list[object] = [len(due)]
    for status in SERVED, REFUSED:
        times = milliseconds[[each.status == status for each in outcomes]]
        cells += [len(times), *(map(float, np.percentile(times, [50, 99])) if len(times) else ["", ""])]
    return cells


def serve(harness: Harness, answers: Answers, models: list[Model]) -> None:
    columns = "In process, a caller a core", "In process, one caller on all cores", f"Server, {CLIENTS} clients"
    table("Calls a second; batch 1, binary tensors over HTTP", "Model", *columns, "Speed-up over the better")
    overloaded = {}
    for model in models or [model for model in MODELS if model.name == "minilm"]:
        file, questions = model.file(harness.folder), questions_for(harness, model)
        inputs = harness.save("timed", model.feeds(1, LENGTH))
        errors: list[float] = []
        with serving(harness, file) as address:
            *direct, served = throughputs(harness, file, address, questions, inputs, errors)
            row(model.name, *direct, served, f"{served / max(direct):.2f}")
            cells = overload(address, questions, OVERLOAD * served, errors)
        overloaded[model.name] = [*cells, f"{answers.check(f'{model.name}, served', float(np.max(errors))):.0e}"]
    title = f"Requests at {OVERLOAD} times that rate for {OVERLOAD_SECONDS} s, with a queue of {QUEUE}"
    table(title, "Model", "Sent", "Served", "p50 ms", "p99 ms", "Refused", "p50 ms", "p99 ms", "Worst error")
    for name, cells in overloaded.items():
        row(name, *cells)
