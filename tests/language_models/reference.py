"""The forward pass in float64, for one whole text, with no cache, padding or graph."""

from functools import cache

import numpy as np

from tests.language_models.architectures import ARCHITECTURES, EPSILON, LAYERS, rotary_angles, weights_of


class Reference:
    def __init__(self, name: str) -> None:
        self.architecture = ARCHITECTURES[name]
        self.weights = weights_of(self.architecture)

    def logits(self, text: tuple[int, ...]) -> np.ndarray:
        x = self.weights["tokens"][list(text)]
        if not self.architecture.rotary:
            x = x + self.weights["positions"][: len(text)]
        for layer in range(LAYERS):
            x = x + self.attention(self.norm(x, f"{layer}.attention_norm"), layer)
            x = x + self.mlp(self.norm(x, f"{layer}.mlp_norm"), layer)
        return self.product(self.norm(x, "last_norm"), "logits")

    def product(self, x: np.ndarray, name: str) -> np.ndarray:
        return x @ self.weights[name].T + self.weights.get(f"{name}.bias", 0)

    def norm(self, x: np.ndarray, name: str) -> np.ndarray:
        if self.architecture.rms_norm:
            return x / np.sqrt(np.mean(x * x, -1, keepdims=True) + EPSILON) * self.weights[name]
        standard = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + EPSILON)
        return standard * self.weights[name] + self.weights[f"{name}.bias"]

    def heads(self, x: np.ndarray, name: str) -> np.ndarray:
        """[head, position, feature]"""
        heads = self.product(x, name).reshape(len(x), -1, self.architecture.head_size).swapaxes(0, 1)
        if name.endswith("value"):
            return heads
        if self.architecture.head_norm:
            heads = self.norm(heads, f"{name}_norm")
        if not self.architecture.rotary:
            return heads
        real, imaginary = np.split(heads, 2, -1)
        turned = (real + 1j * imaginary) * np.exp(1j * rotary_angles(self.architecture)[: len(x)])
        return np.concatenate([turned.real, turned.imag], -1)

    def attention(self, x: np.ndarray, layer: int) -> np.ndarray:
        queries, keys, values = (self.heads(x, f"{layer}.{name}") for name in ("query", "key", "value"))
        seen = np.tri(len(x), dtype=bool)
        if window := self.architecture.windows[layer]:
            seen = np.triu(seen, 1 - window)
        mixed = []
        for head, query in enumerate(queries):
            shared = head * len(keys) // len(queries)
            scores = query @ keys[shared].T / np.sqrt(self.architecture.head_size)
            if cap := self.architecture.softcap:
                scores = cap * np.tanh(scores / cap)
            shares = np.exp(scores) * seen
            mixed.append(shares @ values[shared] / shares.sum(-1, keepdims=True))
        return self.product(np.concatenate(mixed, -1), f"{layer}.mix")

    def mlp(self, x: np.ndarray, layer: int) -> np.ndarray:
        up = self.product(x, f"{layer}.up")
        hidden = self.activate(self.product(x, f"{layer}.gate")) * up if self.architecture.gated else self.activate(up)
        return self.product(hidden, f"{layer}.down")

    def activate(self, x: np.ndarray) -> np.ndarray:
        if self.architecture.gelu:
            return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))
        return x / (1 + np.exp(-x))


@cache
def logits_of(name: str, text: tuple[int, ...]) -> np.ndarray:
    """[position, token]"""
    return Reference(name).logits(text)
