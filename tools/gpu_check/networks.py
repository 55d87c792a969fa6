"""Exports the five benchmark architectures with seeded random weights, so that nothing is downloaded."""

from __future__ import annotations

import argparse
import importlib.util
import multiprocessing
import os
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from harness import Feeds
from models import export, images, tokens, typed_tokens

LENGTH = 128  # tokens
CLASSES = 1000
FEEDS = {"resnet50": images, "mobilenetv2": images, "minilm": typed_tokens, "distilbert": tokens, "vit_s16": images}


def architecture(name: str) -> Any:
    small = {"hidden_size": 384, "intermediate_size": 1536}
    match name:
        case "resnet50":
            return transformers.ResNetForImageClassification(transformers.ResNetConfig(num_labels=CLASSES))
        case "mobilenetv2":
            config = transformers.MobileNetV2Config(num_labels=CLASSES, tf_padding=False)
            return transformers.MobileNetV2ForImageClassification(config)
        case "minilm":
            config = transformers.BertConfig(num_hidden_layers=6, num_attention_heads=12, **small)
            return transformers.BertModel(config, add_pooling_layer=False)
        case "distilbert":
            return transformers.DistilBertModel(transformers.DistilBertConfig())
        case "vit_s16":
            config = transformers.ViTConfig(num_labels=CLASSES, num_attention_heads=6, **small)
            return transformers.ViTForImageClassification(config)
    raise KeyError(name)


@torch.no_grad()  # type: ignore[untyped-decorator]
def with_random_weights(name: str) -> Any:
    torch.manual_seed(0)
    network = architecture(name)
    # Biases start at 0 and scales at 1, which would hide a kernel that ignores them.
    for vector in (parameter for parameter in network.parameters() if parameter.ndim == 1):
        vector += 0.1 * torch.randn_like(vector)
    # A deep random network whose ReLUs are half off amplifies rounding errors far more than a trained one does.
    for norm in (module for module in network.modules() if isinstance(module, torch.nn.BatchNorm2d)):
        norm.bias += 1
    # Without statistics that fit the weights, activations vanish and any answer would match.
    torch.optim.swa_utils.update_bn([torch.from_numpy(images(8, 0)["image"])], network)
    return network.eval()


class OnlyTensors(torch.nn.Module):  # type: ignore[misc]
    """Hides a network's optional arguments. Tracing would pass them by position, which transformers refuses."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Any) -> Any:
        return self.network(*inputs)[0]


def export_by_tracing(network: Any, example: Feeds, axes: dict[int, str], path: Path) -> None:
    """PyTorch's older exporter, which does without onnxscript."""
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            OnlyTensors(network).eval(),
            tuple(map(torch.from_numpy, example.values())),
            str(path),
            input_names=list(example),
            output_names=["output"],
            dynamic_axes=dict.fromkeys([*example, "output"], axes),
            dynamo=False,
        )


def save(folder: Path, name: str) -> None:
    """Writes NAME.onnx, its weights for `load` as NAME.pt, and inputs of batch 1 as NAME.npz."""
    torch.set_num_threads(1)  # the models are exported side by side
    network = with_random_weights(name)
    torch.save(network.state_dict(), folder / f"{name}.pt")
    np.savez(folder / f"{name}.npz", allow_pickle=False, **FEEDS[name](1, LENGTH))
    exporter = export if importlib.util.find_spec("onnxscript") else export_by_tracing
    exporter(network, FEEDS[name](2, LENGTH), {0: "batch"}, folder / f"{name}.onnx")


def load(folder: Path, name: str) -> Any:
    network = architecture(name)
    network.load_state_dict(torch.load(folder / f"{name}.pt"))
    return network.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    workers = min(len(FEEDS), len(os.sched_getaffinity(0)))
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(partial(save, folder), FEEDS))
    print(f"{len(FEEDS)} models, from PyTorch {torch.__version__} and transformers {transformers.__version__}")


if __name__ == "__main__":
    main()
