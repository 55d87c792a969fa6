"""Each engine as a generator of greedy tokens. `capacity` is the longest text that it will be asked to hold."""

from __future__ import annotations

import importlib
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from harness import Feeds
from peers import OnnxRuntime, onnxruntime_session

from generation.decoding import greedy
from generation.llama_cpp import LlamaCpp
from generation.smollm import CACHE, CACHED_HEADS, HEAD_SIZE, VOCABULARY

LONGEST_PIECE = 256  # of a prompt; ONNX Runtime reads a long one faster in pieces, and in less memory


def in_pieces(prompt: list[int]) -> list[list[int]]:
    return [piece.tolist() for piece in np.array_split(prompt, math.ceil(len(prompt) / LONGEST_PIECE))]


def token_inputs(ids: list[int], past: int) -> Feeds:
    total = past + len(ids)
    positions = np.arange(past, total)[np.newaxis]
    return {"input_ids": np.array([ids]), "attention_mask": np.ones((1, total), np.int64), "position_ids": positions}


def zero_cache(length: int) -> Feeds:
    return {name: np.zeros((1, CACHED_HEADS, length, HEAD_SIZE), np.float32) for name in CACHE}


class Flatrun:
    def __init__(self, file: Path, threads: int, capacity: int, *, map_file: bool = False) -> None:
        self.library, self.capacity = importlib.import_module("flatrun"), capacity
        self.model = self.library.load(file, threads=threads, map_file=map_file)

    def generate(self, prompt: list[int]) -> Iterator[int]:
        return iter(self.library.generate(self.model, prompt, max_new_tokens=self.capacity - len(prompt)))


class BoundOnnxRuntime:
    """GroupQueryAttention appends in place if its past and present are one buffer. onnxruntime-genai is no faster."""

    def __init__(self, file: Path, threads: int, capacity: int) -> None:
        self.session = onnxruntime_session(file, threads, {})
        self.binding, self.length = self.session.io_binding(), 0
        wrap = importlib.import_module(OnnxRuntime.PACKAGE).OrtValue.ortvalue_from_numpy
        self.cache = {name: wrap(array) for name, array in zero_cache(capacity).items()}
        for past, present in CACHE.items():
            self.binding.bind_ortvalue_input(past, self.cache[past])
            self.binding.bind_ortvalue_output(present, self.cache[past])

    def logits(self, ids: list[int]) -> np.ndarray:
        feeds, logits = token_inputs(ids, self.length), np.empty((len(ids), VOCABULARY), np.float32)
        for name in "input_ids", "attention_mask":
            self.binding.bind_cpu_input(name, feeds[name])
        self.binding.bind_output("logits", "cpu", 0, np.float32, (1, *logits.shape), logits.ctypes.data)
        self.session.run_with_iobinding(self.binding)
        self.length += len(ids)
        return logits

    def generate(self, prompt: list[int]) -> Iterator[int]:
        self.length = 0
        return greedy(self.logits, in_pieces(prompt))


class CarryingLoop:
    """Feeds the cache that each run returns to the next one, as most programs for ONNX Runtime do."""

    def __init__(self, run: Callable[[Feeds], Feeds], inputs: list[Any]) -> None:
        self.run, self.input_names = run, {each.name for each in inputs}
        self.reset()

    def reset(self, length: int = 0) -> None:
        """A cache of zeros takes as long to use as any other, and no time to make."""
        self.cache, self.length = zero_cache(length), length

    def logits(self, ids: list[int]) -> np.ndarray:
        feeds = {name: array for name, array in token_inputs(ids, self.length).items() if name in self.input_names}
        results = self.run(feeds | self.cache)
        self.cache = {past: results[present] for past, present in CACHE.items()}
        self.length += len(ids)
        return results["logits"].reshape(len(ids), VOCABULARY)

    def generate(self, prompt: list[int], skipped: int = 0) -> Iterator[int]:
        self.reset(skipped)
        return greedy(self.logits, in_pieces(prompt))


def flatrun_loop(file: Path, threads: int, _capacity: int) -> CarryingLoop:
    model = importlib.import_module("flatrun").load(file, threads=threads)
    return CarryingLoop(model.run, model.inputs)


def onnxruntime_loop(file: Path, threads: int, _capacity: int) -> CarryingLoop:
    session = onnxruntime_session(file, threads, {})
    names = [output.name for output in session.get_outputs()]
    return CarryingLoop(lambda feeds: dict(zip(names, session.run(None, feeds), strict=True)), session.get_inputs())


DRIVERS: dict[str, Callable[..., Any]] = {
    driver.__name__: driver for driver in (Flatrun, BoundOnnxRuntime, LlamaCpp, flatrun_loop, onnxruntime_loop)
}
