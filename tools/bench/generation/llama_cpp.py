"""llama.cpp through its C API, with no server between. xllamacpp's wheel is a build for AVX2 that exports the API.

The structures are those of the pinned version. Each has the fields that are set here, and room for the rest.
"""

from __future__ import annotations

import ctypes
import importlib.util
from collections.abc import Iterator
from ctypes import POINTER, Structure, c_char_p, c_float, c_int32, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

from generation.decoding import greedy

NO_MAPPING, MAPPING = 0, 1  # of llama_load_mode
LOG_CALLBACK = ctypes.CFUNCTYPE(None, c_int32, c_char_p, c_void_p)
SILENCE = LOG_CALLBACK(lambda *_: None)


class ModelParameters(Structure):
    _fields_ = (("_devices_and_splitting", c_int32 * 6), ("load_mode", c_int32), ("_rest", c_void_p * 32))


class ContextParameters(Structure):
    _fields_ = (
        ("n_ctx", c_int32),
        ("n_batch", c_int32),
        ("_pieces_sequences_and_outputs", c_int32 * 5),
        ("n_threads", c_int32),
        ("n_threads_batch", c_int32),
        ("_kinds", c_int32 * 4),
        ("flash_attn_type", c_int32),
        ("_rest", c_void_p * 32),
    )


class Batch(Structure):
    _fields_ = (("n_tokens", c_int32), ("_arrays", c_void_p * 6))


SIGNATURES: dict[str, list[Any]] = {  # the result, then the parameters
    "llama_log_set": [None, LOG_CALLBACK, c_void_p],
    "llama_backend_init": [None],
    "llama_model_default_params": [ModelParameters],
    "llama_model_load_from_file": [c_void_p, c_char_p, ModelParameters],
    "llama_model_get_vocab": [c_void_p, c_void_p],
    "llama_vocab_n_tokens": [c_int32, c_void_p],
    "llama_context_default_params": [ContextParameters],
    "llama_init_from_model": [c_void_p, c_void_p, ContextParameters],
    "llama_get_memory": [c_void_p, c_void_p],
    "llama_memory_clear": [None, c_void_p, ctypes.c_bool],
    "llama_batch_get_one": [Batch, POINTER(c_int32), c_int32],
    "llama_decode": [c_int32, c_void_p, Batch],
    "llama_get_logits_ith": [POINTER(c_float), c_void_p, c_int32],
}


def load_library() -> ctypes.CDLL:
    package = importlib.util.find_spec("xllamacpp")
    if not package or not package.origin:
        raise ModuleNotFoundError("xllamacpp")
    library = ctypes.CDLL(str(Path(package.origin).with_name("xllamacpp.abi3.so")))
    for name, (result, *parameters) in SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, parameters
    library.llama_log_set(SILENCE, None)
    library.llama_backend_init()
    return library


class LlamaCpp:
    """With its defaults for the rest: a float16 cache, and prompts in pieces of 512 tokens."""

    def __init__(self, file: Path, threads: int, capacity: int, *, flash_attention: bool, map_file: bool) -> None:
        self.library = library = load_library()
        loading = library.llama_model_default_params()
        loading.load_mode = MAPPING if map_file else NO_MAPPING
        if not (model := library.llama_model_load_from_file(bytes(file), loading)):
            raise RuntimeError(f"llama.cpp cannot load {file}")
        self.vocabulary_size = library.llama_vocab_n_tokens(library.llama_model_get_vocab(model))
        running = library.llama_context_default_params()
        running.n_ctx = running.n_batch = capacity
        running.n_threads = running.n_threads_batch = threads
        running.flash_attn_type = flash_attention
        self.context = library.llama_init_from_model(model, running)

    def logits(self, ids: list[int]) -> np.ndarray:
        """Of the last position alone."""
        tokens = (c_int32 * len(ids))(*ids)
        if status := self.library.llama_decode(self.context, self.library.llama_batch_get_one(tokens, len(ids))):
            raise RuntimeError(f"llama_decode returned {status}")
        return np.ctypeslib.as_array(self.library.llama_get_logits_ith(self.context, -1), [1, self.vocabulary_size])

    def generate(self, prompt: list[int]) -> Iterator[int]:
        self.library.llama_memory_clear(self.library.llama_get_memory(self.context), False)
        return greedy(self.logits, [prompt])
