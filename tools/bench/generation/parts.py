"""The parts of the generation benchmark. Each prints its tables."""

from __future__ import annotations

from collections.abc import Callable

from generation.memory import long_answer, start
from generation.new_lengths import new_lengths
from generation.quality import greedy_tokens, perplexities
from generation.setup import Setup
from generation.speed import carried_cache, speed

PARTS: dict[str, Callable[[Setup], None]] = {
    "speed": speed,
    "start": start,
    "long": long_answer,
    "greedy": greedy_tokens,
    "perplexity": perplexities,
    "carried": carried_cache,
    "lengths": new_lengths,
}
