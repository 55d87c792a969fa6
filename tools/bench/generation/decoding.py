"""The loops around a model that engines without a generator of their own leave to their users."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

Logits = Callable[[list[int]], np.ndarray]  # reads more tokens, and returns [positions, vocabulary]


def greedy(logits: Logits, pieces_of_prompt: list[list[int]]) -> Iterator[int]:
    *earlier, ids = pieces_of_prompt
    for piece in earlier:
        logits(piece)
    while True:
        ids = [int(logits(ids)[-1].argmax())]
        yield ids[0]


def perplexity(logits: Logits, text: list[int], one_by_one: int) -> float:
    """Reads the last tokens one by one, since engines have other kernels for those than for a prompt."""
    pieces = [text[: -1 - one_by_one], *([token] for token in text[-1 - one_by_one : -1])]
    scores = np.concatenate([logits(piece) for piece in pieces])
    scores -= scores.max(axis=1, keepdims=True)
    losses = np.log(np.exp(scores).sum(axis=1)) - scores[np.arange(len(scores)), text[1:]]
    return float(np.exp(losses.mean()))
