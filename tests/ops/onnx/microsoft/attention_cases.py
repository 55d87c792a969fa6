import numpy as np

from tests.ops.onnx.case import INF, NAN, Case, f32, i32, i64, integers, uniform

HEADS, DEPTH, STEPS = 4, 16, 3
Q, K, V = (uniform(2, STEPS, HEADS * DEPTH, seed=seed) / 2 for seed in range(3))
PAST = uniform(2, 2, HEADS, 2, DEPTH)
COS, SIN = uniform(9, DEPTH // 2) / 2, uniform(9, DEPTH // 2, seed=1) / 2
X, WEIGHTS, BIAS = uniform(2, STEPS, 5), uniform(5, 3 * HEADS * DEPTH) / 4, uniform(3 * HEADS * DEPTH) / 2
PADDING = i32([[1, 1, 0], [0, 1, 1]])


def case(op, *inputs, expect=None, **options):
    outputs = len(expect) if isinstance(expect, list) else 1
    return Case(f"com.microsoft.{op}", *inputs, expect=expect, outputs=outputs, **options)


def split(x, depth=DEPTH):
    return x.reshape(*x.shape[:2], -1, depth).swapaxes(1, 2)


def join(x):
    return x.swapaxes(1, 2).reshape(len(x), x.shape[2], -1)


def attend(q, k, v, bias=0, scale=DEPTH**-0.5, cap=None, sinks=-INF):
    k, v = (x.repeat(q.shape[1] // x.shape[1], 1) for x in (k, v))
    scores = q @ k.swapaxes(2, 3) * scale
    weights = np.exp((cap * np.tanh(scores / cap) if cap else scores) + bias)
    return f32(join(weights / (weights.sum(-1, keepdims=True) + np.exp(sinks)) @ v))


def hidden(seen):
    return np.where(seen, 0, -INF)


def rotate(heads, positions, pairs=DEPTH // 2, interleaved=False):
    cos, sin, y = COS[positions, :pairs][:, None], SIN[positions, :pairs][:, None], heads.copy()
    a, b = (
        (np.s_[0 : 2 * pairs : 2], np.s_[1 : 2 * pairs : 2])
        if interleaved
        else (np.s_[:pairs], np.s_[pairs : 2 * pairs])
    )
    y[..., a], y[..., b] = heads[..., a] * cos - heads[..., b] * sin, heads[..., a] * sin + heads[..., b] * cos
    return y


def projecting(mask=None, bias=0, **options):
    heads = map(split, np.split(X @ WEIGHTS + BIAS, 3, -1))
    return case("Attention", X, WEIGHTS, BIAS, mask, num_heads=HEADS, expect=attend(*heads, bias), **options)


def projecting_after_past(bias):
    q, *new = map(split, np.split(X @ WEIGHTS + BIAS, 3, -1))
    present = np.concatenate([PAST, new], 3)
    expect = [attend(q, *present, (0 if bias is None else bias) + hidden(np.tri(STEPS, 5, 2)), 0.125), present]
    return case(
        "Attention", X, WEIGHTS, BIAS, None, PAST, bias, num_heads=HEADS, unidirectional=1, scale=0.125, expect=expect
    )


def multi_head(*inputs, **options):
    return case("MultiHeadAttention", *inputs, num_heads=HEADS, **options)


def multi_head_after_past():
    q, *new = (split(x + bias) for x, bias in zip((Q, K, V), np.split(BIAS, 3), strict=True))
    present = np.concatenate([PAST, new], 3)
    expect = [attend(q, *present, hidden(np.tri(STEPS, 5, 2))), *present]
    return multi_head(Q, K, V, BIAS, None, None, *PAST, unidirectional=1, expect=expect)


def packed(*parts):
    return np.stack([x.reshape(2, STEPS, HEADS, DEPTH) for x in parts], 3)


def grouped(lengths, room=0, steps=STEPS, is_packed=False, bias=None, sinks=None, ids=None, unused=0, **options):
    """Two heads of keys. `lengths` count the new tokens, and the past has `room` rows, the spare ones `unused`."""
    total, tokens = max(lengths), [Q[:, :steps], K[:, :steps, : 2 * DEPTH], V[:, :steps, : 2 * DEPTH]]
    q, *new = map(split, tokens)
    positions = (i32(lengths)[:, None] - steps) + np.arange(steps)
    if options.get("do_rotary"):
        turns = positions if ids is None else ids[0, 0] + positions if total == steps else ids
        q, new[0] = (rotate(x, turns, interleaved=options.get("rotary_interleaved")) for x in (q, new[0]))
    past = np.where((np.arange(room) < positions[:, :1])[:, None, :, None], uniform(2, 2, 2, room, DEPTH), f32(unused))
    present = np.pad(past, [(0, 0)] * 3 + [(0, max(total - room, 0)), (0, 0)])
    for sample in range(2):
        present[:, sample][:, :, positions[sample]] = f32(new)[:, sample]
    ago = positions[:, None, :, None] - np.arange(total)
    seen = (ago >= 0) & (ago < options.get("local_window_size", total))
    sink = (0 if options.get("smooth_softmax") else -INF) if sinks is None else sinks[:, None, None]
    y = attend(
        q,
        *np.nan_to_num(present[..., :total, :], posinf=0),
        hidden(seen) + (0 if bias is None else bias),
        cap=options.get("softcap"),
        sinks=sink,
    )
    inputs = [np.concatenate(tokens, 2), None, None] if is_packed else tokens
    inputs += [*(past if room else [None, None]), i32(lengths) - 1, i32(total)]
    inputs += [*([COS, SIN] if options.get("do_rotary") else [None, None]), ids, bias, sinks]
    return case("GroupQueryAttention", *inputs, num_heads=HEADS, kv_num_heads=2, expect=[y, *present], **options)


def on_shared_cache(lengths, steps, room=6, error=None):
    """Another layer has added the keys and values, so none are given."""
    positions = (i32(lengths)[:, None] - steps) + np.arange(steps)
    cache, none = uniform(2, 2, 2, room, DEPTH), uniform(2, 0, 2 * DEPTH)
    seen = positions[:, None, :, None] >= np.arange(room)
    y = attend(rotate(split(Q[:, :steps]), positions), *cache, hidden(seen))
    inputs = Q[:, :steps], none, none, *cache, i32(lengths) - 1, i32(max(lengths)), COS, SIN
    options = {"num_heads": HEADS, "kv_num_heads": 2, "do_rotary": 1}
    return case("GroupQueryAttention", *inputs, expect=[y, *cache], error=error, **options)


def refused_groups(last, total, *more, error):
    return case(
        "GroupQueryAttention",
        Q,
        K,
        V,
        None,
        None,
        i32(last),
        i32(total),
        *more,
        num_heads=HEADS,
        kv_num_heads=HEADS,
        error=error,
    )


PLAIN = attend(split(Q), split(K), split(V))
POSITIONS = integers(2, STEPS, low=0, high=9, dtype=np.int64)
CASES = [
    projecting(),
    projecting(PADDING, hidden(PADDING)[:, None, None]),
    projecting(PADDING, (PADDING - 1)[:, None, None], mask_filter_value=-1.0),
    projecting(i32([np.tri(STEPS)] * 2), hidden(np.tri(STEPS))),
    projecting(i32([2, 1]), hidden([[1, 1, 0], [1, 0, 0]])[:, None, None]),
    projecting(i32([2, 3, 0, 1]), hidden(PADDING)[:, None, None]),
    projecting_after_past(None),
    projecting_after_past(uniform(1, HEADS, STEPS, 5)),
    case(
        "Attention",
        X,
        WEIGHTS[:, :136],
        BIAS[:136],
        num_heads=HEADS,
        qkv_hidden_sizes=[64, 64, 8],
        expect=attend(*map(split, np.split(X @ WEIGHTS + BIAS, [64, 128, 136], -1), [DEPTH, DEPTH, 2])),
    ),
    case("Attention", X, WEIGHTS, BIAS, i32([1] * 8), num_heads=HEADS, error="a mask of shape [8] is not supported"),
    case("Attention", X, WEIGHTS, BIAS, num_heads=5, error="that 5 heads divide"),
    case("Attention", X, WEIGHTS, BIAS, num_heads=HEADS, do_rotary=1, error="do_rotary is not supported"),
    multi_head(Q, K, V, expect=[PLAIN, split(K), split(V), split(Q) @ split(K).swapaxes(2, 3) / 4]),
    multi_head(packed(Q, K, V), expect=PLAIN),
    multi_head(Q, packed(K, V), expect=PLAIN),
    multi_head(Q, *PAST, BIAS, expect=attend(split(Q + BIAS[:64]), *PAST)),
    multi_head(
        Q,
        K,
        V,
        None,
        PADDING,
        uniform(2, 1, 3, 3),
        expect=attend(split(Q), split(K), split(V), uniform(2, 1, 3, 3) + hidden(PADDING)[:, None, None]),
    ),
    multi_head_after_past(),
    multi_head(packed(Q, K), error="packed input 0 must be"),
    multi_head(Q, K, V, None, None, None, *PAST, i32([1]), error="input 8 is not supported"),
    grouped([3, 3]),
    grouped([3, 3], room=6, is_packed=True, do_rotary=1),
    grouped([5, 5], room=2),
    grouped([3, 3], local_window_size=2, softcap=0.5),
    grouped([5, 2], room=4, steps=1, do_rotary=1, rotary_interleaved=1),
    grouped([3, 5], room=8, steps=1, bias=uniform(2, 1, 1, 5), sinks=uniform(HEADS)),
    grouped([3, 3], smooth_softmax=1),
    grouped([3, 3], smooth_softmax=0, q_norm_epsilon=1e-6, k_norm_epsilon=1e-6, kv_cache_bit_width=0),
    grouped([5, 2], room=8, steps=1, unused=NAN),
    grouped([4, 7], room=8, unused=INF, softcap=0.5),
    grouped([3, 3], do_rotary=1, ids=i64([[5, 0, 2], [1, 7, 3]])),
    grouped([3, 3], do_rotary=1, ids=i64([[4]])),
    grouped([5, 5], room=2, do_rotary=1, ids=i64([[5, 0, 2], [1, 7, 3]])),
    on_shared_cache([5, 2], steps=1),
    on_shared_cache([3, 3], steps=3, room=3),
    on_shared_cache([6, 6], steps=3),
    on_shared_cache([5, 5], steps=1, room=4, error="the past must have the total_sequence_length 5"),
    case(
        "GroupQueryAttention",
        Q[:, :1],
        K,
        V,
        None,
        None,
        i32([2, 2]),
        i32(3),
        num_heads=HEADS,
        kv_num_heads=HEADS,
        error="the sequence length 1 or 0",
    ),
    refused_groups([2, 2], 2, error="must be at least 3"),
    refused_groups([2, 7], 4, error="index 5"),
    refused_groups([2, 2], 3, *[None] * 5, f32([1]), error="input 12 is not supported"),
    case("RotaryEmbedding", Q, POSITIONS, COS, SIN, expect=join(rotate(split(Q), POSITIONS))),
    case(
        "RotaryEmbedding",
        split(Q),
        i64([4]),
        COS,
        SIN,
        interleaved=1,
        expect=rotate(split(Q), i64([[4, 5, 6]]), interleaved=True),
    ),
    case(
        "RotaryEmbedding",
        Q,
        POSITIONS,
        COS[:, :2],
        SIN[:, :2],
        num_heads=HEADS,
        rotary_embedding_dim=4,
        expect=join(rotate(split(Q), POSITIONS, 2)),
    ),
    case("RotaryEmbedding", Q, i64([7]), COS, SIN, error="index 9"),
    case(
        "RotaryEmbedding",
        Q,
        POSITIONS,
        COS,
        SIN,
        num_heads=HEADS,
        rotary_embedding_dim=4,
        expect=join(rotate(split(Q), POSITIONS, 2)),
    ),
    case("RotaryEmbedding", Q, POSITIONS, COS, SIN, rotary_embedding_dim=20, error="need 10 columns"),
]
