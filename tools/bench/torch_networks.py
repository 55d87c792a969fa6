"""The PyTorch modules that no library supplies in a form that exports."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import torch
from torch import nn
from transformers import AutoModelForCausalLM, DynamicCache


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

    def forward(self, input_ids: Any, past: list[Any]) -> Any:
        cache = DynamicCache()
        for layer, (keys, values) in enumerate(zip(past[::2], past[1::2], strict=True)):
            cache.update(keys, values, layer)
        scores = self.network(input_ids, past_key_values=cache).logits
        return scores, *(tensor for layer in cache.layers for tensor in (layer.keys, layer.values))
