"""Feeding texts to a model piece by piece, and checking its logits."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

import flatrun
from tests.language_models.architectures import VOCABULARY
from tests.language_models.exports import export
from tests.language_models.reference import logits_of

PADDING = -1
# The logits have a standard deviation of 1.6. With 8-bit activations, ONNX Runtime too is off by up to 0.17.
TOLERANCES = {"float32": 1e-4, "int4": 1e-4, "float16": 1e-2, "int4_int8": 0.25}

Text = tuple[int, ...]


def load(name: str, style: str, precision: str = "float32", **options: Any) -> flatrun.Model:
    return flatrun.load(export(name, style, precision), **{"threads": 1} | options)


def random_text(length: int, seed: int = 0) -> Text:
    return tuple(np.random.default_rng(seed).integers(VOCABULARY, size=length).tolist())


class CarriedCache:
    """Stands for a session, as code that was written for ONNX Runtime does: it passes the cache to `model.run`."""

    def __init__(self, model: flatrun.Model) -> None:
        self.model = model
        self.cache: dict[str, np.ndarray] = {}

    def run(self, inputs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        batch = len(next(iter(inputs.values())))
        self.cache = self.cache or {
            info.name: np.zeros([batch, *(size or 0 for size in info.shape[1:])], info.dtype)
            for info in self.model.inputs
            if info.name.startswith("past_key_values")
        }
        results = self.model.run(inputs | self.cache)
        self.cache = {name: results[name.replace("past_key_values", "present")] for name in self.cache}
        return results


KEEPERS = {"session": lambda model: model.session(), "model_run": CarriedCache}


def inputs_for(model: flatrun.Model, texts: Sequence[Text], start: int, end: int) -> dict[str, np.ndarray]:
    """All but the cache."""
    ids = np.array([text[:end] for text in texts])
    mask = (ids != PADDING).astype(np.int64)
    positions = np.maximum(mask.cumsum(1) - 1, 0)
    known = {"input_ids": (ids * mask)[:, start:], "position_ids": positions[:, start:], "attention_mask": mask}
    return {info.name: known[info.name] for info in model.inputs if info.name in known}


def read(model: flatrun.Model, keeper: Any, texts: Sequence[Text], cuts: Iterable[int]) -> np.ndarray:
    """The logits from the first cut to the last, with one run for what lies between each two."""
    pieces = [keeper.run(inputs_for(model, texts, start, end))["logits"] for start, end in pairwise(cuts)]
    return np.concatenate(pieces, axis=1)


def check_logits(found: np.ndarray, name: str, texts: Sequence[Text], precision: str = "float32") -> None:
    """They are those of the texts' last positions. Padding may have any."""
    for logits, text in zip(found, texts, strict=True):
        is_token = np.array(text[-len(logits) :]) != PADDING
        expected = logits_of(name, tuple(token for token in text if token != PADDING))[-is_token.sum() :]
        np.testing.assert_allclose(logits[is_token], expected, rtol=0, atol=TOLERANCES[precision])
