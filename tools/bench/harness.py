"""What the benchmarks share."""

from __future__ import annotations

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

Feeds = dict[str, np.ndarray]
Figures = dict[str, float]
TOLERANCE = 1e-4  # of the output's largest value


def output_of(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True).stdout


def memory_mb(field: str) -> float:
    """Of this process."""
    words = Path("/proc/self/status").read_text().split()
    return int(words[words.index(field + ":") + 1]) / 1024


def relative_error(got: np.ndarray, want: np.ndarray) -> float:
    return float(np.abs(got - want).max() / np.abs(want).max()) if got.shape == want.shape else np.inf


@dataclass(frozen=True)
class Harness:
    tools: Path  # bazel-bin/tools
    folder: Path  # of the models
    scratch: Path
    threads: list[int]
    rounds: int

    def save(self, name: str, arrays: Feeds) -> Path:
        path = self.scratch / f"{name}.npz"
        np.savez(path, allow_pickle=False, **arrays)
        return path

    def flatrun(self, *words: object) -> str:
        return output_of(self.tools / "flatrun", *words)

    def peak(self, kind: str, threads: int) -> float:
        return float(output_of(self.tools / "bench/peaks", kind, threads))

    def convert(self, model: Path) -> Path:
        converted = self.scratch / f"{model.stem}.fb"
        self.flatrun("convert", model, converted)
        return converted

    def bench(self, model: Path, inputs: Path, threads: int, runs: int) -> Figures:
        flags = "--inputs", inputs, "--threads", threads, "--runs", runs, "--json"
        return dict(json.loads(self.flatrun("bench", model, *flags)))

    def runs_in(self, seconds: float, model: Path, inputs: Path, threads: int) -> int:
        return max(round(1000 * seconds / self.bench(model, inputs, threads, 3)["median_ms"]), 5)
