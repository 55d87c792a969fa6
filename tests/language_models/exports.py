"""Each architecture as an ONNX graph, in the three styles that exporters write."""

from abc import ABC, abstractmethod
from functools import cache, cached_property

import numpy as np
from onnx import TensorProto

from tests.language_models.architectures import (
    ARCHITECTURES,
    BLOCK,
    CONTEXT,
    EPSILON,
    LAYERS,
    VOCABULARY,
    rotary_angles,
    weights_of,
)
from tests.language_models.graph import Graph


class Export(Graph, ABC):
    """What the styles share. The precision is float32, float16, int4, or int4_int8 for 8-bit activations too."""

    opset: int
    cache_lengths: tuple[int | str, int | str] = ("past_sequence_length", "total_sequence_length")

    def __init__(self, name: str, precision: str) -> None:
        super().__init__(np.float16 if precision == "float16" else np.float32)
        self.architecture = ARCHITECTURES[name]
        self.weights = weights_of(self.architecture)
        self.precision = precision
        self.ids = self.input("input_ids", ["batch_size", "sequence_length"], np.int64)

    @abstractmethod
    def rms_norm(self, x: str, scale: np.ndarray) -> str: ...

    @abstractmethod
    def attend(self, new: list[str], past: list[str], window: int | None) -> list[str]:
        """From queries, keys and values [batch, step, feature], the mixed values in that form, and the two caches."""

    def write(self) -> bytes:
        x = self.Gather(self.weights["tokens"], self.ids)
        if not self.architecture.rotary:
            x = self.Add(x, self.Gather(self.weights["positions"], self.position_ids))
        for layer in range(LAYERS):
            x = self.Add(x, self.attention(self.norm(x, f"{layer}.attention_norm"), layer))
            x = self.Add(x, self.mlp(self.norm(x, f"{layer}.mlp_norm"), layer))
        logits = self.product(self.norm(x, "last_norm"), "logits")
        self.output("logits", logits, ["batch_size", "sequence_length", VOCABULARY])
        return self.to_bytes(self.opset)

    @cached_property
    def position_ids(self) -> str:
        return self.input("position_ids", ["batch_size", "sequence_length"], np.int64)

    @cached_property
    def attention_mask(self) -> str:
        return self.input("attention_mask", ["batch_size", "total_sequence_length"], np.int64)

    @cached_property
    def rotary_tables(self) -> list[str]:
        return [self.constant(function(rotary_angles(self.architecture))) for function in (np.cos, np.sin)]

    def product(self, x: str, name: str) -> str:
        matrix, bias = self.weights[name], self.weights.get(f"{name}.bias")
        y = self.block_product(x, matrix) if self.precision.startswith("int4") else self.MatMul(x, matrix.T)
        return y if bias is None else self.Add(y, bias)

    def block_product(self, x: str, matrix: np.ndarray) -> str:
        rows, columns = matrix.shape
        blocks = matrix.reshape(rows, -1, BLOCK)
        scales = blocks[..., :1] / 7
        codes = (blocks / scales + 8).astype(np.uint8)
        packed = codes[..., ::2] | codes[..., 1::2] << 4
        level = 4 if self.precision == "int4_int8" else 0
        return self.MatMulNBits(x, packed, scales.ravel(), N=rows, K=columns, block_size=BLOCK, accuracy_level=level)

    def norm(self, x: str, name: str) -> str:
        if self.architecture.rms_norm:
            return self.rms_norm(x, self.weights[name])
        return self.LayerNormalization(x, self.weights[name], self.weights[f"{name}.bias"], epsilon=EPSILON)

    def mlp(self, x: str, layer: int) -> str:
        up = self.product(x, f"{layer}.up")
        if not self.architecture.gated:
            return self.product(self.activate(up), f"{layer}.down")
        return self.product(self.Mul(self.activate(self.product(x, f"{layer}.gate")), up), f"{layer}.down")

    def activate(self, x: str) -> str:
        return self.Gelu(x, approximate="tanh") if self.architecture.gelu else self.Mul(x, self.Sigmoid(x))

    def attention(self, x: str, layer: int) -> str:
        heads, size = self.architecture.cache_heads, self.architecture.head_size
        before, after = (["batch_size", heads, length, size] for length in self.cache_lengths)
        new = [self.product(x, f"{layer}.{name}") for name in ("query", "key", "value")]
        if self.architecture.head_norm:
            for i, name in enumerate(["query", "key"]):
                normal = self.norm(self.Reshape(new[i], [0, 0, -1, size]), f"{layer}.{name}_norm")
                new[i] = self.Reshape(normal, [0, 0, -1])
        past = [self.input(f"past_key_values.{layer}.{name}", before) for name in ("key", "value")]
        mixed, keys, values = self.attend(new, past, self.architecture.windows[layer])
        self.output(f"present.{layer}.key", keys, after)
        self.output(f"present.{layer}.value", values, after)
        return self.product(mixed, f"{layer}.mix")

    def split_heads(self, x: str) -> str:
        return self.Transpose(self.Reshape(x, [0, 0, -1, self.architecture.head_size]), perm=[0, 2, 1, 3])

    def join_heads(self, x: str) -> str:
        return self.Reshape(self.Transpose(x, perm=[0, 2, 1, 3]), [0, 0, -1])


class GroupQueryExport(Export):
    """As onnxruntime-genai's builder writes it. A sample's length is the sum of its mask."""

    opset = 21

    def rms_norm(self, x: str, scale: np.ndarray) -> str:
        return self.SimplifiedLayerNormalization(x, scale, epsilon=EPSILON)

    @cached_property
    def lengths(self) -> list[str]:
        last = self.Sub(self.ReduceSum(self.attention_mask, [1], keepdims=0), 1)
        return [self.Cast(number, to=TensorProto.INT32) for number in (last, self.extent(self.attention_mask, 1))]

    def attend(self, new: list[str], past: list[str], window: int | None) -> list[str]:
        return self.GroupQueryAttention(
            *new,
            *past,
            *self.lengths,
            *(self.rotary_tables if self.architecture.rotary else []),
            results=3,
            num_heads=self.architecture.heads,
            kv_num_heads=self.architecture.cache_heads,
            do_rotary=int(self.architecture.rotary),
            softcap=self.architecture.softcap,
            local_window_size=window or -1,
        )


class ConcatExport(Export):
    """As PyTorch traces it: plain ops, with the mask and the rotary positions derived from the shape of the past."""

    opset = 20

    def rms_norm(self, x: str, scale: np.ndarray) -> str:
        root = self.Sqrt(self.Add(self.ReduceMean(self.Pow(x, 2.0), [-1]), EPSILON))
        return self.Mul(scale, self.Mul(x, self.Div(1.0, root)))

    @cached_property
    def places(self) -> tuple[str, str]:
        """In the cache: of the new tokens, and of all."""
        start = self.extent("past_key_values.0.key", 2)
        end = self.Add(start, self.extent(self.ids, 1))
        return self.Range(start, end, 1), self.Range(0, end, 1)

    def mask(self, window: int | None) -> str:
        queries, keys = self.Unsqueeze(self.places[0], [1]), self.places[1]
        seen = self.LessOrEqual(keys, queries)
        if window:
            seen = self.And(seen, self.Greater(keys, self.Sub(queries, window)))
        is_token = self.Cast(self.Unsqueeze(self.attention_mask, [1, 2]), to=TensorProto.BOOL)
        return self.Where(self.And(seen, is_token), 0.0, np.finfo(self.dtype).min)

    def rotate(self, x: str) -> str:
        if not self.architecture.rotary:
            return x
        size = self.architecture.head_size
        rows = [self.Gather(table, self.places[0]) for table in self.rotary_tables]
        cos, sin = (self.Concat(row, row, axis=-1) for row in rows)
        first, second = (self.Slice(x, [start], [start + size // 2], [3]) for start in (0, size // 2))
        return self.Add(self.Mul(x, cos), self.Mul(self.Concat(self.Neg(second), first, axis=-1), sin))

    def repeat_heads(self, x: str) -> str:
        heads, shared, size = self.architecture.heads, self.architecture.cache_heads, self.architecture.head_size
        if heads == shared:
            return x
        batch, length = self.extent(x, 0), self.extent(x, 2)
        repeated = self.Expand(self.Unsqueeze(x, [2]), self.vector(batch, shared, heads // shared, length, size))
        return self.Reshape(repeated, self.vector(batch, heads, length, size))

    def attend(self, new: list[str], past: list[str], window: int | None) -> list[str]:
        queries, keys, values = map(self.split_heads, new)
        keys, values = self.Concat(past[0], self.rotate(keys), axis=2), self.Concat(past[1], values, axis=2)
        scores = self.MatMul(self.rotate(queries), self.Transpose(self.repeat_heads(keys), perm=[0, 1, 3, 2]))
        scores = self.Mul(scores, self.architecture.head_size**-0.5)
        if cap := self.architecture.softcap:
            scores = self.Mul(self.Tanh(self.Div(scores, cap)), cap)
        shares = self.Softmax(self.Add(scores, self.mask(window)))
        return [self.join_heads(self.MatMul(shares, self.repeat_heads(values))), keys, values]


class ScatterExport(Export):
    """With the standard's own ops. The cache has a fixed size, and new rows are written from the first position on."""

    opset = 25
    cache_lengths = (CONTEXT, CONTEXT)

    def rms_norm(self, x: str, scale: np.ndarray) -> str:
        return self.RMSNormalization(x, scale, epsilon=EPSILON)

    def attend(self, new: list[str], past: list[str], window: int | None) -> list[str]:
        queries, keys, values = map(self.split_heads, new)
        if self.architecture.rotary:
            queries, keys = (self.RotaryEmbedding(x, *self.rotary_tables, self.position_ids) for x in (queries, keys))
        starts = self.Gather(self.position_ids, 0, axis=1)
        keys, values = self.TensorScatter(past[0], keys, starts), self.TensorScatter(past[1], values, starts)
        lengths = self.Add(starts, self.extent(self.ids, 1))
        options = {"softcap": self.architecture.softcap} | ({"left_window_size": window - 1} if window else {})
        mixed = self.Attention(queries, keys, values, "", "", "", lengths, is_causal=1, **options)
        return [self.join_heads(mixed), keys, values]


STYLES = {"group_query": GroupQueryExport, "concat": ConcatExport, "scatter": ScatterExport}
GROWING_STYLES = ["group_query", "concat"]


@cache
def export(name: str, style: str, precision: str = "float32") -> bytes:
    return STYLES[style](name, precision).write()
