"""Writes a Llama checkpoint from Hugging Face as a GGUF file, for llama.cpp."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  # gives NumPy the checkpoint's bfloat16
import numpy as np
from safetensors.numpy import load_file

ARCHITECTURE = gguf.MODEL_ARCH.LLAMA


def interleave_halves(projection: np.ndarray, head_size: int) -> np.ndarray:
    """The checkpoint's rotary embedding pairs a head's channel i with i + head_size / 2, and llama.cpp's with i + 1."""
    within_head = np.arange(head_size).reshape(2, -1).T.ravel()
    return projection[np.add.outer(np.arange(0, len(projection), head_size), within_head).ravel()]


def describe(writer: Any, config: dict[str, Any]) -> None:
    """The benchmark feeds token ids, so the file needs no tokenizer."""
    writer.add_tokenizer_model("none")
    for key, add in {
        "vocab_size": writer.add_vocab_size,
        "hidden_size": writer.add_embedding_length,
        "intermediate_size": writer.add_feed_forward_length,
        "num_hidden_layers": writer.add_block_count,
        "num_attention_heads": writer.add_head_count,
        "num_key_value_heads": writer.add_head_count_kv,
        "max_position_embeddings": writer.add_context_length,
        "rope_theta": writer.add_rope_freq_base,
        "rms_norm_eps": writer.add_layer_norm_rms_eps,
    }.items():
        add(config[key])


def write_gguf(checkpoint: Path, path: Path, type_name: str) -> None:
    """Every matrix gets the type. llama-quantize would leave the output layer of a Q4_0 file at 8 bits, and slower."""
    config = json.loads((checkpoint / "config.json").read_text())
    names = gguf.get_tensor_name_map(ARCHITECTURE, config["num_hidden_layers"])
    writer = gguf.GGUFWriter(path, gguf.MODEL_ARCH_NAMES[ARCHITECTURE])
    describe(writer, config)
    for name, stored in load_file(checkpoint / "model.safetensors").items():
        weight = stored.astype(np.float32)
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            weight = interleave_halves(weight, config["hidden_size"] // config["num_attention_heads"])
        kind = gguf.GGMLQuantizationType[type_name if weight.ndim == 2 else "F32"]
        writer.add_tensor(names[name.removesuffix(".weight")] + ".weight", gguf.quantize(weight, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
