"""Pretrained models of other kinds, from both of PyTorch's exporters: their answers and times beside ONNX Runtime's."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from harness import Feeds, Harness
from latency import SECONDS_PER_TURN
from models import LENGTH, Model, tokens
from report import Answers, row, speed_up, table
from workers import FLATRUN, REFERENCE, in_turns, started

OTHER_SIZE = (2, 37)  # batch and length, checked on the same loaded model
GPT2_LAYERS, GPT2_HEADS, GPT2_HEAD_SIZE = 12, 12, 64
Axes = dict[str, dict[int, str]]  # the free axes of each input


def prompt_and_cache(batch: int, length: int) -> Feeds:
    """One token after a cache, or several if there is a batch."""
    count = 1 if batch == 1 else 3
    random = np.random.default_rng([batch, length])
    names = [f"past_{kind}_{layer}" for layer in range(GPT2_LAYERS) for kind in ("keys", "values")]
    cache = {name: random.standard_normal((batch, GPT2_HEADS, length, GPT2_HEAD_SIZE), np.float32) for name in names}
    mask = tokens(batch, length + count)["attention_mask"][:, ::-1].copy()  # padded at the start
    return {"input_ids": tokens(batch, count)["input_ids"], "attention_mask": mask} | cache


def source_and_target(batch: int, length: int) -> Feeds:
    return tokens(batch, length) | {"decoder_input_ids": tokens(batch, length // 4)["input_ids"]}


def speech_and_text(batch: int, length: int) -> Feeds:
    spectrum = np.random.default_rng(batch).uniform(-1, 1, (batch, 80, 3000)).astype(np.float32)
    return {"input_features": spectrum} | {f"decoder_{name}": ids for name, ids in tokens(batch, length // 4).items()}


def masked_images(batch: int, length: int) -> Feeds:
    height, width = 256 + length, 256 + 2 * length
    mask = np.ones((batch, height, width), np.int64)
    mask[1:, :, width - width // 4 :] = 0
    pixels = np.random.default_rng(batch).standard_normal((batch, 3, height, width), np.float32)
    return {"pixel_values": pixels, "pixel_mask": mask}


def export(kind: str, feeds: Callable[[int, int], Feeds], axes: Axes, dynamo: bool, path: Path) -> None:
    import torch
    from torch_networks import pretrained_network

    example = feeds(2, 16)
    free = {name: {0: "batch"} | axes.get(name, {2: "past"}) for name in example}
    network, outputs = pretrained_network(kind, list(example))
    options: dict[str, Any] = {"dynamic_axes": free, "opset_version": 17}
    if dynamo:
        options = {"dynamic_shapes": (tuple(dict.fromkeys(each, torch.export.Dim.DYNAMIC) for each in free.values()),)}
    with warnings.catch_warnings(action="ignore"):
        arguments = tuple(map(torch.from_numpy, example.values()))
        torch.onnx.export(
            network, arguments, path, input_names=list(example), output_names=outputs, dynamo=dynamo,
            external_data=False, verbose=False, **options,
        )  # fmt: skip


KINDS: dict[str, tuple[Callable[[int, int], Feeds], Axes]] = {
    "gpt2": (prompt_and_cache, {"input_ids": {1: "length"}, "attention_mask": {1: "total"}}),
    "t5_small": (
        source_and_target,
        {"input_ids": {1: "length"}, "attention_mask": {1: "length"}, "decoder_input_ids": {1: "target"}},
    ),
    "whisper_tiny": (
        speech_and_text,
        {"input_features": {}, "decoder_input_ids": {1: "target"}, "decoder_attention_mask": {1: "target"}},
    ),
    "detr": (masked_images, {"pixel_values": {2: "height", 3: "width"}, "pixel_mask": {1: "height", 2: "width"}}),
}
PRETRAINED = [
    Model(f"{kind}_{exporter}", partial(export, kind, feeds, axes, exporter == "dynamo"), feeds)
    for kind, (feeds, axes) in KINDS.items()
    for exporter in ("dynamo", "torchscript")
]
BY_NAME = {model.name: model for model in PRETRAINED}


def measure(harness: Harness, answers: Answers, model: Model, threads: int) -> None:
    inputs, other = harness.save("timed", model.feeds(1, LENGTH)), harness.save("other", model.feeds(*OTHER_SIZE))
    with started(harness, [FLATRUN, REFERENCE], model.file(harness.folder), inputs, threads) as workers:

        def error(fed: Path) -> str:
            for worker in workers.values():
                worker.ask("run", inputs=[fed])
            return f"{answers.compare(workers):.0e}"

        times = in_turns(
            [*workers], harness.rounds, lambda name: workers[name].ask("time", seconds=SECONDS_PER_TURN).value
        )
        row(model.name, *times.values(), f"{speed_up(times):.2f}", error(inputs), error(other))


def compare(harness: Harness, answers: Answers, models: list[Model]) -> None:
    for threads in harness.threads:
        table(f"Batch 1, threads: {threads}", "Model", "flatrun ms", "ORT ms", "Speed-up", "Error", "At another size")
        for model in models:
            measure(harness, answers, model, threads)
