"""Small language models with random weights."""

from dataclasses import dataclass
from functools import cache

import numpy as np

VOCABULARY = 96
WIDTH = 64
MLP_WIDTH = 96
LAYERS = 2
CONTEXT = 2200
EPSILON = 1e-5
BLOCK = 32  # weights that share a scale


@dataclass(frozen=True)
class Architecture:
    heads: int
    cache_heads: int
    head_size: int
    rotary: bool = True  # or else positions are learned
    rms_norm: bool = True  # or else layer norm
    gated: bool = True
    gelu: bool = False  # or else SiLU
    biased: tuple[str, ...] = ()  # the products that have a bias
    head_norm: bool = False  # of queries and keys
    tied: bool = True  # whether the table of tokens also gives the logits
    softcap: float = 0.0
    windows: tuple[int | None, ...] = (None,) * LAYERS  # how many keys a token sees, with its own


ARCHITECTURES = {
    "llama": Architecture(4, 2, 16, tied=False),
    "qwen": Architecture(6, 2, 32, biased=("query", "key", "value"), head_norm=True),
    "gemma": Architecture(2, 1, 256, gelu=True, softcap=2.0, windows=(5, None)),
    "gpt2": Architecture(
        4, 4, 16, rotary=False, rms_norm=False, gated=False, gelu=True, biased=("query", "key", "value", "up", "down")
    ),
}


def random_blocks(random: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    """Exact in float16, and in blocks of 4 bits, so that one reference serves each way of storing it."""
    codes = random.integers(-7, 8, (rows, columns // BLOCK, BLOCK))
    codes[..., 0] = 7  # so a block's first weight tells its scale
    scales = random.integers(8, 16, (rows, columns // BLOCK, 1)) * 2.0 ** -round(5.5 + np.log2(columns) / 2)
    return (codes * scales).reshape(rows, columns)


@cache
def weights_of(architecture: Architecture) -> dict[str, np.ndarray]:
    """In float64. A matrix is [outputs, inputs]."""
    random = np.random.default_rng(0)
    queries, keys = (count * architecture.head_size for count in (architecture.heads, architecture.cache_heads))
    products = {"query": (queries, WIDTH), "key": (keys, WIDTH), "value": (keys, WIDTH), "mix": (WIDTH, queries)}
    products |= {"gate": (MLP_WIDTH, WIDTH), "up": (MLP_WIDTH, WIDTH), "down": (WIDTH, MLP_WIDTH)}
    norms = {"attention_norm": WIDTH, "mlp_norm": WIDTH}
    norms |= {"query_norm": architecture.head_size, "key_norm": architecture.head_size}

    def near(center: float, *shape: int) -> np.ndarray:
        return center + random.integers(-16, 17, shape) / 64

    weights = {"tokens": random_blocks(random, VOCABULARY, WIDTH), "positions": near(0, CONTEXT, WIDTH)}
    weights["logits"] = weights["tokens"] if architecture.tied else random_blocks(random, VOCABULARY, WIDTH)
    weights |= {"last_norm": near(1, WIDTH), "last_norm.bias": near(0, WIDTH)}
    for layer in range(LAYERS):
        for name, shape in products.items():
            weights[f"{layer}.{name}"] = random_blocks(random, *shape)
            if name in architecture.biased:
                weights[f"{layer}.{name}.bias"] = near(0, shape[0])
        for name, size in norms.items():
            weights |= {f"{layer}.{name}": near(1, size), f"{layer}.{name}.bias": near(0, size)}
    return weights


def rotary_angles(architecture: Architecture) -> np.ndarray:
    """[position, pair of features]"""
    return np.outer(np.arange(CONTEXT), 10000 ** -np.linspace(0, 1, architecture.head_size // 2, endpoint=False))
