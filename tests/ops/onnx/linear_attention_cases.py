import numpy as np

from tests.ops.onnx.case import Case, f32, uniform

ONE_GATED = {"opset": 27, "q_num_heads": 1, "kv_num_heads": 1, "update_rule": "gated"}


def convolution(steps, dilation=1, **options):
    x, weights, bias, past = uniform(2, 4, steps), uniform(4, 1, 3), uniform(4), uniform(2, 4, 2 * dilation, seed=1)
    whole = np.concatenate([past, x], 2)
    y = sum(whole[..., tap * dilation :][..., :steps] * weights[..., tap] for tap in range(3)) + bias[:, None]
    expect = [y / (1 + np.exp(-y)) if options.get("activation") else y, whole[..., steps:]]
    inputs = x, weights, bias, past
    return Case("CausalConvWithState", *inputs, opset=29, outputs=2, dilation=dilation, expect=expect, **options)


def attention(rule, steps=3, query_heads=2, value_heads=2, decays=1, **options):
    """With two key heads of depth 4, and values of depth 3."""
    q, k, v = uniform(2, steps, query_heads, 4, seed=1), uniform(2, steps, 2, 4) / 2, uniform(2, steps, value_heads, 3)
    past = uniform(2, value_heads, 4, 3)
    decay = uniform(2, steps, value_heads, decays, high=0) if "gated" in rule else None
    beta = uniform(2, steps, value_heads, 1, low=0, high=1, seed=1) if "delta" in rule else None
    heads = max(query_heads, value_heads)
    state, states, y = past, np.zeros((2, steps, *past.shape[1:]), np.float32), np.zeros((2, steps, heads, 3))
    for t in range(steps):
        key = k[:, t].repeat(value_heads // 2, 1)
        if decay is not None:
            state = state * np.exp(decay[:, t, :, :, None])
        change = v[:, t] if beta is None else beta[:, t] * (v[:, t] - np.einsum("bhk,bhkv->bhv", key, state))
        state = states[:, t] = state + np.einsum("bhk,bhv->bhkv", key, change)
        query = q[:, t].repeat(heads // query_heads, 1)
        y[:, t] = np.einsum("bhk,bhkv->bhv", query / 2, state.repeat(heads // value_heads, 1))

    def packed(x):
        return None if x is None else f32(x).reshape(2, steps, x.shape[2] * x.shape[3])

    counts = {"q_num_heads": query_heads, "kv_num_heads": 2, "v_num_heads": 0 if value_heads == 2 else value_heads}
    options = {"update_rule": rule, "expect": [packed(y), state, states]} | counts | options
    inputs = packed(q), packed(k), packed(v), past, packed(decay), packed(beta)
    return Case("LinearAttention", *inputs, opset=29, outputs=3, **options)


CASES = [
    convolution(0),
    convolution(1, 3),
    convolution(9, activation="silu"),
    convolution(9, activation="relu", error="or swish, found 'relu'"),
    Case("CausalConvWithState", f32([[[1, 2, 3]]]), f32([[[10, 1]]]), opset=27, expect=f32([[[1, 12, 23]]])),
    *(attention(rule) for rule in ("linear", "gated", "delta", "gated_delta")),
    attention("gated_delta", steps=0),
    attention("gated_delta", query_heads=6, decays=4),
    attention("gated_delta", value_heads=4),
    Case(
        "LinearAttention", *[uniform(1, 2, 4)] * 3, None, uniform(1, 2, 3), **ONE_GATED, error="decay, split into heads"
    ),
    attention("linear", update_rule="delta", error="beta exactly if it is a delta rule"),
    attention("linear", q_num_heads=4, error="do not match"),
]
