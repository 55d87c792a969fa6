import numpy as np

from tests.ops.onnx.case import Case, f32, i32, integers, positive, uniform
from tests.ops.onnx.recurrent_cases import BATCH, FEATURES, FUNCTIONS, STEPS, UNITS, X, advance

OP = "com.microsoft.DynamicQuantizeLSTM"
WIDTH = 4 * UNITS


def on_grid(x: np.ndarray) -> np.ndarray:
    """The nearest values that DynamicQuantizeLinear can stand for."""
    low, high = min(x.min(), 0), max(x.max(), 0)
    scale = (high - low) / 255 or 1
    zero = np.rint(-low / scale)
    return (np.clip(np.rint(x / scale) + zero, 0, 255) - zero) * scale


def matrix(sides: int, depth: int, dtype: type, per_column: bool) -> list[np.ndarray]:
    """The integers, their scales and their zero points."""
    lowest = np.iinfo(dtype).min
    each = (sides, WIDTH) if per_column else (sides,)
    return [
        integers(sides, depth, WIDTH, low=lowest, high=lowest + 256, dtype=dtype),
        positive(*each, seed=depth) / 256,
        integers(*each, low=lowest + 120, high=lowest + 136, dtype=dtype, seed=depth),
    ]


def real(parts: list[np.ndarray], side: int) -> np.ndarray:
    levels, scales, zeros = (np.float64(part[side]) for part in parts)
    return ((levels - zeros) * scales).T


def with_all_inputs(direction: str, dtype: type, per_column: bool) -> Case:
    sides = 2 if direction == "bidirectional" else 1
    w, r = matrix(sides, FEATURES, dtype, per_column), matrix(sides, UNITS, dtype, per_column)
    b, lengths, p = uniform(sides, 2 * WIDTH) / 2, i32([4, 1, 0, 3]), uniform(sides, 3 * UNITS)
    first = [uniform(sides, BATCH, UNITS, seed=seed) for seed in range(2)]
    x, functions = on_grid(X), [FUNCTIONS[name] for name in ("sigmoid", "tanh", "tanh")]
    y, last = np.zeros((STEPS, sides, BATCH, UNITS), np.float32), np.zeros_like(first)
    for side, sample in np.ndindex(sides, BATCH):
        (h, c), (input_bias, bias) = [state[side, sample] for state in first], np.split(b[side], 2)
        for step in range(lengths[sample])[:: -1 if side or direction == "reverse" else 1]:
            projected = real(w, side) @ x[step, sample] + input_bias
            h, c = advance("LSTM", functions, {}, projected, real(r, side), bias, [on_grid(h), c], p[side])
            y[step, side, sample], last[:, side, sample] = h, [h, c]
    inputs = X, w[0], r[0], b, lengths, *first, p, *w[1:], *r[1:]
    return Case(OP, *inputs, outputs=3, expect=[y, *last], hidden_size=UNITS, direction=direction)


def refused(error: str, **changes: np.ndarray) -> Case:
    names = ["w", "w_scale", "w_zero", "r", "r_scale", "r_zero"]
    parts = matrix(1, FEATURES, np.int8, False) + matrix(1, UNITS, np.int8, False)
    w, w_scale, w_zero, r, r_scale, r_zero = (changes.get(name, part) for name, part in zip(names, parts, strict=True))
    return Case(OP, X, w, r, *[None] * 5, w_scale, w_zero, r_scale, r_zero, error=error)


CASES = [
    with_all_inputs("forward", np.int8, per_column=False),
    with_all_inputs("reverse", np.uint8, per_column=False),
    with_all_inputs("bidirectional", np.int8, per_column=True),
    with_all_inputs("bidirectional", np.uint8, per_column=True),
    refused("W must be int8 or uint8", w=uniform(1, FEATURES, WIDTH)),
    refused("W must have shape [1, 6, 20]", w=integers(1, WIDTH, FEATURES, dtype=np.int8)),
    refused("R must have rank 3", r=integers(UNITS, WIDTH, dtype=np.int8)),
    refused("R_scale must be", r_scale=f32([1, 2])),
    refused("W_zero_point must be", w_zero=np.uint8([0])),
]
