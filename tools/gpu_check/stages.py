"""Runs one stage of the check as a process with a time limit."""

from __future__ import annotations

import os
import signal
import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

PASSED, FAILED, OUT_OF_TIME, SKIPPED = "passed", "FAILED", "OUT OF TIME", "skipped"


@dataclass(frozen=True)
class Stage:
    command: Sequence[object]
    must_print: str = ""  # proof of success, where the exit status is not enough
    skip_because: str = ""


@dataclass(frozen=True)
class Outcome:
    status: str
    detail: str
    seconds: float = 0
    output: list[str] = field(default_factory=list)


def kill_with_children(process: subprocess.Popen[str]) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


def run(stage: Stage, limit: float) -> Outcome:
    """Shows the output as it comes. Its last line is taken for the stage's own summary."""
    if stage.skip_because:
        return Outcome(SKIPPED, stage.skip_because)
    start, output = time.monotonic(), []
    with subprocess.Popen(
        [str(word) for word in stage.command],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        process_group=0,
    ) as process:
        timer = threading.Timer(limit, kill_with_children, [process])
        timer.start()
        try:
            for line in process.stdout or []:
                print(line, end="", flush=True)
                output.append(line.rstrip())
            process.wait()
        finally:
            timer.cancel()
            kill_with_children(process)
    seconds = time.monotonic() - start
    last_line = next(filter(None, reversed(output)), "no output").strip("= ")
    if seconds >= limit:
        return Outcome(OUT_OF_TIME, "stopped unfinished; give it more time with --only or --seconds", seconds, output)
    if process.returncode != 0:
        return Outcome(FAILED, f"exit status {process.returncode}: {last_line}", seconds, output)
    if stage.must_print not in "\n".join(output):
        return Outcome(FAILED, f"did not print '{stage.must_print}': {last_line}", seconds, output)
    return Outcome(PASSED, last_line, seconds, output)
