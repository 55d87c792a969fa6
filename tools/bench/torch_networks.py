"""The PyTorch modules that no library supplies in a form that exports."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import torch
from torch import nn
from transformers import (
    AutoModelForCausalLM,
    AutoModelForObjectDetection,
    AutoModelForSeq2SeqLM,
    AutoModelForSpeechSeq2Seq,
    DynamicCache,
)


def convolve_twice(inputs: int, outputs: int) -> Any:
    layers = []
    for channels in inputs, outputs:
        layers += [nn.Conv2d(channels, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()]
    return nn.Sequential(*layers)


class UNet(nn.Module):  # type: ignore[misc]
    """Halves the image four times, and doubles it again with transposed convolutions."""

    def __init__(self, widths: tuple[int, ...] = (32, 64, 128, 256, 512), classes: int = 2) -> None:
        super().__init__()
        narrowing = list(pairwise(reversed(widths)))
        self.first = convolve_twice(3, widths[0])
        self.down = nn.ModuleList(convolve_twice(*pair) for pair in pairwise(widths))
        self.enlarge = nn.ModuleList(nn.ConvTranspose2d(*pair, 2, stride=2) for pair in narrowing)
        self.up = nn.ModuleList(convolve_twice(*pair) for pair in narrowing)
        self.last = nn.Conv2d(widths[0], classes, 1)

    def forward(self, image: Any) -> Any:
        x, skipped = self.first(image), []
        for down in self.down:
            skipped.append(x)
            x = down(nn.functional.max_pool2d(x, 2))
        for enlarge, up in zip(self.enlarge, self.up, strict=True):
            x = up(torch.cat([enlarge(x), skipped.pop()], 1))
        return self.last(x)


class DecodingStep(nn.Module):  # type: ignore[misc]
    """From one token and each layer's keys and values, to the next token's scores and the longer keys and values."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.network = AutoModelForCausalLM.from_pretrained(name)

    def forward(self, *inputs: Any) -> Any:
        input_ids, mask, *past = inputs
        cache = DynamicCache()
        for layer, (keys, values) in enumerate(zip(past[::2], past[1::2], strict=True)):
            cache.update(keys, values, layer)
        scores = self.network(input_ids, past_key_values=cache, attention_mask=mask).logits
        return scores, *(tensor for layer in cache.layers for tensor in (layer.keys, layer.values))


class ByPosition(nn.Module):  # type: ignore[misc]
    """Passes inputs by these names, and picks these outputs."""

    def __init__(self, network: Any, inputs: list[str], outputs: list[str], **options: Any) -> None:
        super().__init__()
        self.network, self.inputs, self.outputs, self.options = network, inputs, outputs, options

    def forward(self, *inputs: Any) -> Any:
        results = self.network(**dict(zip(self.inputs, inputs, strict=True)), **self.options)
        return tuple(results[name] for name in self.outputs)


def pretrained_network(kind: str, inputs: list[str]) -> tuple[Any, list[str]]:
    """With the names of its outputs."""
    if kind == "gpt2":
        presents = [name.replace("past", "present") for name in inputs[2:]]
        return DecodingStep("openai-community/gpt2").eval(), ["logits", *presents]
    loader, name, outputs, options = {
        "t5_small": (AutoModelForSeq2SeqLM, "google-t5/t5-small", ["logits"], {"use_cache": False}),
        "whisper_tiny": (AutoModelForSpeechSeq2Seq, "openai/whisper-tiny", ["logits"], {"use_cache": False}),
        "detr": (AutoModelForObjectDetection, "facebook/detr-resnet-50", ["logits", "pred_boxes"], {}),
    }[kind]
    # torch.export cannot trace T5's default attention with free axes.
    network = loader.from_pretrained(name, attn_implementation="eager" if kind == "t5_small" else None)
    return ByPosition(network, inputs, outputs, **options).eval(), outputs
