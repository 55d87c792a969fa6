"""The low-precision models, each with its float32 source."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import quantizers
from harness import Feeds
from models import MODELS, Model, download

KOKORO_REPOSITORY = "onnx-community/Kokoro-82M-v1.0-ONNX"
PHONEMES, STYLE_SIZE = (43, 69), 256  # the ids of the letters a to z


@dataclass(frozen=True)
class Quantized:
    model: Model
    source: Model
    # With weights of 7 bits. Without VNNI, the peers' sums can saturate on 8, so their guides ask for this.
    reduced: Model | None = None
    rounds_activations: bool = True  # whether the file lets an engine make them 8-bit
    has_stable_answer: bool = True


def phonemes_and_style(_batch: int, length: int) -> Feeds:
    random = np.random.default_rng(length)
    ids = np.pad(random.integers(*PHONEMES, length // 8), 1)[np.newaxis]
    style = random.normal(0, 0.1, (1, STYLE_SIZE)).astype(np.float32)
    return {"input_ids": ids, "style": style, "speed": np.ones(1, np.float32)}


def derived(source: Model, suffix: str, tool: Callable[..., None], **options: object) -> Model:
    return Model(f"{source.name}_{suffix}", partial(tool, source, **options), source.feeds)


def in_both_ranges(source: Model, suffix: str, tool: Callable[..., None], **options: object) -> Quantized:
    full = derived(source, suffix, tool, reduce_range=False, **options)
    return Quantized(full, source, derived(source, f"{suffix}_reduced", tool, reduce_range=True, **options))


def published(source: Model, repository: str) -> Model:
    return Model(f"{source.name}_int8", partial(download, repository, file="onnx/model_quantized.onnx"), source.feeds)


FLOAT = {model.name: model for model in MODELS}
KOKORO = Model("kokoro", partial(download, KOKORO_REPOSITORY), phonemes_and_style)
MINILM = FLOAT["minilm"]
MINILM_INT4 = derived(MINILM, "int4", quantizers.four_bits, accuracy_level=4)
MINILM_INT4_LEVEL0 = derived(MINILM, "int4_level0", quantizers.four_bits, accuracy_level=None)
QUANTIZED = [
    *(
        in_both_ranges(FLOAT[name], suffix, quantizers.static_int8, signed=signed)
        for name in ("resnet50", "mobilenetv2")
        for suffix, signed in (("qdq_s8", True), ("qdq_u8", False))
    ),
    Quantized(published(MINILM, "Xenova/all-MiniLM-L6-v2"), MINILM),
    in_both_ranges(FLOAT["distilbert"], "int8", quantizers.dynamic_int8),
    Quantized(MINILM_INT4, MINILM),
    Quantized(MINILM_INT4_LEVEL0, MINILM, rounds_activations=False),
    Quantized(derived(MINILM, "fp16", quantizers.float16), MINILM, rounds_activations=False),
    Quantized(derived(MINILM_INT4, "fp16", quantizers.float16), MINILM),
    in_both_ranges(FLOAT["lstm_tagger"], "int8", quantizers.dynamic_int8),
    # Its vocoder reads phases of ±π whose sign is that of a rounding error, so even float32 engines disagree.
    Quantized(published(KOKORO, KOKORO_REPOSITORY), KOKORO, has_stable_answer=False),
]
BY_NAME = {each.model.name: each for each in QUANTIZED}
