"""What a length that flatrun has not seen adds to a run, in a text encoder and a speech synthesiser."""

from __future__ import annotations

import statistics
from functools import partial

import numpy as np
from harness import Feeds
from models import Model, download
from quantized_models import MINILM
from report import row, table
from workers import FLATRUN, started

from generation.setup import Setup

PIPER_FILE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
PIPER_LETTERS = 14, 39  # the ids of a to z
SPREAD = 8  # the lengths go this far each way from the usual one
REPEATS = 2


def phonemes(_batch: int, length: int) -> Feeds:
    """Without noise, so that the same phonemes give speech of the same length."""
    ids = np.random.default_rng(length).integers(*PIPER_LETTERS, (1, length))
    ids[:, 1::2] = 0  # a voice expects a blank after each
    return {"input": ids, "input_lengths": np.array([length]), "scales": np.array([0, 1, 0], np.float32)}


PIPER = Model("piper", partial(download, "rhasspy/piper-voices", file=PIPER_FILE), phonemes)
USUAL_LENGTHS = {MINILM: 16, PIPER: 40}


def new_lengths(setup: Setup) -> None:
    harness = setup.harness
    columns = "Model", "Length", "Threads", "Run ms", "A new length adds, ms", "Share", "The dearest adds, ms"
    table(f"Medians over {2 * SPREAD} lengths around the usual one, each run as new and then again", *columns)
    for model, usual in USUAL_LENGTHS.items():
        others = np.random.default_rng(0).permutation(
            [*range(usual - SPREAD, usual), *range(usual + 1, usual + SPREAD + 1)]
        )
        first, *later = (harness.save(f"length{length}", model.feeds(1, length)) for length in [usual, *others])
        for threads in harness.threads:
            runs, extras = [], []
            with started(harness, [FLATRUN], model.file(harness.folder), first, threads) as workers:
                for inputs in later:
                    new, *again = (workers[FLATRUN].ask("run", inputs=[inputs]).value for _ in range(1 + REPEATS))
                    runs.append(statistics.median(again))
                    extras.append(new - runs[-1])
            run, extra = statistics.median(runs), statistics.median(extras)
            row(model.name, usual, threads, run, f"{extra:.2f}", f"{extra / run:.1%}", f"{max(extras):.2f}")
