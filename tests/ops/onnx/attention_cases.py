import numpy as np

from tests.ops.onnx.case import INF, NAN, Case, f16, f32, i64, integers, uniform

Q, K, V = uniform(2, 6, 5, 8), uniform(2, 2, 7, 8), uniform(2, 2, 7, 3)
PAST = uniform(2, 2, 4, 8), uniform(2, 2, 4, 3)
SEEN = integers(2, 1, 5, 7, low=0, high=4) > 0
CAUSAL = np.tri(5, 7, dtype=bool)
AHEAD = np.arange(7) - np.arange(5)[:, None]  # of each key from each query
LENGTHS = i64([7, 3])
AHEAD_IN_CACHE = AHEAD - (LENGTHS - 5).reshape(2, 1, 1, 1)
TOKENS = uniform(2, 5, 24), uniform(2, 7, 8), uniform(2, 7, 6)
HEADS = {"q_num_heads": 6, "kv_num_heads": 2}


def attention(*inputs, opset=23, **options):
    return Case("Attention", *inputs, opset=opset, **options)


def seeing(seen, cap=None):
    """ONNX's reference evaluator gives NaN for some masks, and its softcap undoes them."""
    scores = Q @ K.repeat(3, 1).swapaxes(2, 3) / f32(8**0.5)
    weights = np.exp(cap * np.tanh(scores / cap) if cap else scores) * seen
    return weights / np.maximum(weights.sum(-1, keepdims=True), 1e-30) @ V.repeat(3, 1)


def capped_before_mask(mode, opset):
    """ONNX 1.21's reference evaluator masks first, which the standard has since corrected."""
    mask = f32(np.where(CAUSAL, uniform(5, 7), -1e9))
    scores = Q @ K.repeat(3, 1).swapaxes(2, 3) / f32(8**0.5)
    logits = 2 * np.tanh(scores / 2) + mask
    weights = np.exp(logits) / np.exp(logits).sum(-1, keepdims=True)
    expect = [weights @ V.repeat(3, 1), K, V, [scores, 2 * np.tanh(scores / 2), logits, weights][mode]]
    return attention(Q, K, V, mask, opset=opset, outputs=4, softcap=2.0, qk_matmul_output_mode=mode, expect=expect)


def with_nan_query(mask):
    """The first query sees no key, and the second is NaN."""
    queries, y = Q.copy(), seeing(AHEAD < 0)
    queries[:, :, 1, 0] = y[:, :, 1] = NAN
    return attention(queries, K, V, mask, expect=y)


def with_unused_rows(fill, steps=5, softcap=0.0):
    used = np.arange(7) < LENGTHS.reshape(2, 1, 1, 1)
    caches = (np.where(used.swapaxes(2, 3), x, f32(fill)) for x in (K, V))
    y = seeing(used, softcap)[:, :, :steps]
    return attention(Q[:, :, :steps], *caches, None, None, None, LENGTHS, opset=24, softcap=softcap, expect=y)


def with_wide_caches():
    caches, positions = (uniform(9, 4), uniform(9, 4, seed=1)), integers(2, 5, low=0, high=9, dtype=np.int64)
    cos, sin = (cache[positions][:, None, :, :2] for cache in caches)
    a, b = Q[..., :2], Q[..., 2:4]
    y = np.concatenate([a * cos - b * sin, a * sin + b * cos, Q[..., 4:]], -1)
    return Case("RotaryEmbedding", Q, *caches, positions, opset=23, rotary_embedding_dim=4, expect=y)


def rotary(x, pairs, positions=True, **options):
    shape = (9, pairs) if positions else (2, 5, pairs)
    ids = [integers(2, 5, low=0, high=9, dtype=np.int64)] if positions else []
    caches = uniform(*shape, dtype=x.dtype), uniform(*shape, dtype=x.dtype, seed=1)
    return Case("RotaryEmbedding", x, *caches, *ids, opset=23, **options)


CASES = [
    attention(Q, K, V),
    attention(Q[:, :2], K, V, scale=0.1, is_causal=1),
    attention(Q, K[:, :1], V[:, :1], uniform(5, 7), softmax_precision=11),
    attention(*(x.astype(np.float64) for x in (Q, K, V)), SEEN),
    attention(*(x.astype(np.float16) for x in (Q, K, V)), expect=seeing(True).astype(np.float16)),
    attention(*TOKENS, uniform(2, 6, 5, 7), is_causal=1, **HEADS),
    attention(Q, K, V, None, *PAST, outputs=3, is_causal=1),
    attention(Q[:, :, :1], K[:, :, :1], V[:, :, :1], None, *PAST, outputs=3, is_causal=1),
    *(attention(Q, K, V, uniform(5, 11), *PAST, outputs=4, qk_matmul_output_mode=mode) for mode in (2, 3)),
    *(capped_before_mask(mode, opset) for mode in range(4) for opset in (23, 27)),
    with_nan_query(AHEAD < 0),
    with_nan_query(f32(np.where(AHEAD < 0, 0, -INF))),
    with_unused_rows(NAN),
    with_unused_rows(INF, steps=1),
    with_unused_rows(NAN, softcap=2.0),
    attention(*[f16([[[[300, 300]]]])] * 3, expect=f16([[[[300, 300]]]])),
    attention(Q, K, V, SEEN, is_causal=1, expect=seeing(SEEN & CAUSAL)),
    attention(Q, K, V, is_causal=1, softcap=2.0, expect=seeing(CAUSAL, 2)),
    attention(Q, K, V, f32(np.where(CAUSAL, 0, -INF)), softcap=2.0, expect=seeing(CAUSAL, 2)),
    attention(Q, K, V, CAUSAL[:, 2:3], expect=seeing(CAUSAL[:, 2:3])),
    attention(Q, K, V, uniform(2, 1, 5, 4), None, None, i64([3, 4]), opset=24),
    attention(Q, K, V, None, None, None, LENGTHS, opset=24, is_causal=1, expect=seeing(AHEAD_IN_CACHE <= 0)),
    attention(Q, K, V, opset=25, left_window_size=2, right_window_size=1, expect=seeing((AHEAD >= -2) & (AHEAD <= 1))),
    attention(Q, K, V, opset=25, left_window_size=-2, error="must be at least -1"),
    attention(Q, K, V, f32(AHEAD), opset=27, softcap=2.0, expect=seeing(np.exp(f32(AHEAD)), 2)),
    attention(Q, K, V, CAUSAL[:, :3], opset=24),
    attention(*TOKENS, error="'q_num_heads' is missing"),
    attention(*TOKENS, q_num_heads=5, kv_num_heads=2, error="that 5 heads divide"),
    attention(Q, *TOKENS[1:], error="must all have rank 3, or all rank 4"),
    attention(Q, K, V, q_num_heads=2, error="q_num_heads does not agree"),
    attention(Q[:, :5], K, V, error="the keys [2, 2, 7, 8] must have"),
    attention(Q, K, V, uniform(3, 1, 5, 7), error="does not broadcast"),
    attention(Q, K, V, None, PAST[0], error="must be given together"),
    attention(Q, K, V, None, None, None, i64([3]), opset=24, error="must have shape [2]"),
    attention(Q, K, V, qk_matmul_output_mode=4, error="must be 0 to 3"),
    rotary(Q, 4),
    rotary(Q, 4, positions=False, interleaved=1),
    rotary(Q.astype(np.float16), 3, rotary_embedding_dim=6),
    rotary(TOKENS[0], 1, num_heads=6, rotary_embedding_dim=2, interleaved=1),
    rotary(TOKENS[0], 6, positions=False, num_heads=2),
    with_wide_caches(),
    rotary(Q, 3, error="need 4 columns"),
    rotary(Q, 4, rotary_embedding_dim=3, error="must be even"),
    rotary(Q[:, :, :4], 4, error="at most half the head size"),
    rotary(TOKENS[0], 2, num_heads=0, error="that 0 heads divide"),
]
