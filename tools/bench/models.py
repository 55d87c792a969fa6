"""The benchmark's models: where each comes from, and inputs for it."""

from __future__ import annotations

import shutil
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from harness import Feeds

IMAGE_SIZE = 224
VOCABULARY = 30522
LENGTH = 128  # tokens, in the timed runs


def made_once(path: Path, make: Callable[[Path], None]) -> Path:
    """A file or a folder, which is made on first use."""
    if not path.exists():
        print(f"getting {path.stem}", file=sys.stderr)
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(".partial")
        shutil.rmtree(unfinished, ignore_errors=True)
        make(unfinished)
        unfinished.rename(path)
    return path


@dataclass(frozen=True)
class Model:
    name: str
    export: Callable[[Path], None]
    feeds: Callable[[int, int], Feeds]  # from a batch size and a sequence length

    def file(self, folder: Path) -> Path:
        return made_once(folder / f"{self.name}.onnx", self.export)


def images(batch: int, _length: int) -> Feeds:
    pixels = np.random.default_rng(batch).standard_normal((batch, 3, IMAGE_SIZE, IMAGE_SIZE), np.float32)
    return {"image": pixels}


def tokens(batch: int, length: int) -> Feeds:
    ids = np.random.default_rng([batch, length]).integers(1000, VOCABULARY, (batch, length))
    mask = np.ones_like(ids)
    mask[1:, length - length // 4 :] = 0  # every sentence but the first is padded
    return {"input_ids": ids, "attention_mask": mask}


def typed_tokens(batch: int, length: int) -> Feeds:
    return tokens(batch, length) | {"token_type_ids": np.zeros((batch, length), np.int64)}


def bare_tokens(batch: int, length: int) -> Feeds:
    return {"input": tokens(batch, length)["input_ids"]}


def features(shape: tuple[int, ...], batch: int, _length: int) -> Feeds:
    return {"input": np.random.default_rng(batch).standard_normal((batch, *shape), np.float32)}


def export(network: Any, example: Feeds, axes: dict[int, str], path: Path) -> None:
    import torch

    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            tuple(map(torch.from_numpy, example.values())),
            path,
            input_names=list(example),
            output_names=["output"],
            dynamic_shapes=[axes] * len(example),
            external_data=False,
            verbose=False,
        )


def with_random_weights(create: Callable[[], Any]) -> Any:
    import torch

    torch.manual_seed(0)
    network = create()
    # Without statistics that fit the weights, activations vanish and any answer would match.
    torch.optim.swa_utils.update_bn([torch.from_numpy(images(8, 0)["image"])], network)
    return network


def export_classifier(name: str, path: Path, **if_random: float) -> None:
    import timm
    from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError

    try:
        network = timm.create_model(name, pretrained=True)
    except (HfHubHTTPError, LocalEntryNotFoundError):
        print(f"no pretrained weights for {name}: using random ones", file=sys.stderr)
        network = with_random_weights(lambda: timm.create_model(name, **if_random))
    export(network, images(2, 0), {0: "batch"}, path)


def export_encoder(name: str, path: Path) -> None:
    from transformers import AutoModel

    export(AutoModel.from_pretrained(name), tokens(2, 16), {0: "batch", 1: "length"}, path)


def export_unet(path: Path) -> None:
    from torch_networks import UNet

    export(with_random_weights(UNet), images(2, 0), {0: "batch"}, path)


def write(builder: str, path: Path, **sizes: int) -> None:
    import small_graphs

    getattr(small_graphs, builder)(**sizes).save(path)


def download(name: str, path: Path, file: str = "onnx/model.onnx") -> None:
    from huggingface_hub import hf_hub_download

    shutil.copyfile(hf_hub_download(name, file), path)


MODELS = [
    Model("resnet50", partial(export_classifier, "resnet50.a1_in1k"), images),
    Model("mobilenetv2", partial(export_classifier, "mobilenetv2_100.ra_in1k"), images),
    Model("minilm", partial(download, "Xenova/all-MiniLM-L6-v2"), typed_tokens),
    Model("distilbert", partial(export_encoder, "distilbert/distilbert-base-uncased"), tokens),
    Model("vit_s16", partial(export_classifier, "vit_small_patch16_224.augreg_in21k_ft_in1k"), images),
    Model("densenet121", partial(export_classifier, "densenet121.ra_in1k"), images),
    Model("efficientnet_b0", partial(export_classifier, "efficientnet_b0.ra_in1k"), images),
    # An untrained ConvNeXt scales its blocks by 1e-6, which would hide any error in them.
    Model("convnext_t", partial(export_classifier, "convnext_tiny.fb_in1k", ls_init_value=0.5), images),
    Model("unet", export_unet, images),
    Model("lstm_tagger", partial(write, "lstm_tagger", vocabulary=VOCABULARY), bare_tokens),
    Model("lenet", partial(write, "lenet"), partial(features, (784,))),
    Model("small_lstm", partial(write, "small_lstm"), partial(features, (3, 60))),
]
MLP = Model("mlp", partial(write, "mlp"), partial(features, (16,)))
