"""Prints Markdown tables, and keeps the list of wrong answers."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from harness import TOLERANCE
from workers import FLATRUN, REFERENCE, Worker, worst_error


def figure(value: float) -> str:
    """At least three significant digits, and no exponent."""
    return f"{value:,.{max(2 - math.floor(math.log10(value)), 0)}f}" if value > 0 else "0"


def row(*cells: object) -> None:
    print(
        "| " + " | ".join(figure(cell) if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def table(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    row(*columns)
    print("|---|" + "--:|" * (len(columns) - 1))


def speed_up(times: dict[str, float]) -> float:
    """The fastest other engine's time over flatrun's. Every ratio in the tables is of this kind: higher is better."""
    return min(time for engine, time in times.items() if engine != FLATRUN) / times[FLATRUN]


@dataclass
class Answers:
    wrong: list[str] = field(default_factory=list)

    def check(self, name: str, error: float) -> float:
        if not error <= TOLERANCE:
            self.wrong.append(f"{name} ({error:.0e})")
        return error

    def compare(self, workers: dict[str, Worker]) -> float:
        """Checks each engine's last results against the reference's, and returns flatrun's error."""
        expected = workers[REFERENCE].results()
        errors = {
            engine: self.check(worker.name, worst_error(worker.results(), expected))
            for engine, worker in workers.items()
            if engine != REFERENCE
        }
        return errors[FLATRUN]
