import numpy as np

from tests.ops.onnx.case import INF, Case, f32, i32, i64, integers, positive, uniform

SCORES = uniform(3, 4, 2, 5)
LABELS = integers(3, 2, 5, low=0, high=4, dtype=np.int64)
WEIGHTS = positive(4)
LIKELIHOOD = "NegativeLogLikelihoodLoss"
ENTROPY = "SoftmaxCrossEntropyLoss"

CASES = [
    *(Case(op, SCORES, LABELS, reduction=mode) for op in (LIKELIHOOD, ENTROPY) for mode in ("none", "sum", "mean")),
    Case(LIKELIHOOD, SCORES, LABELS, WEIGHTS, ignore_index=2),
    Case(ENTROPY, uniform(3, 4), i32([3, 0, 1]), WEIGHTS, outputs=2),
    # An ignored label may be out of range, and its row may hold anything.
    Case(LIKELIHOOD, f32([[-INF, 0], [-1, -2]]), i64([-100, 1]), ignore_index=-100, expect=f32(2)),
    Case(ENTROPY, np.full((3, 2), [0, -30000], np.float16), i64([1, 1, 1]), expect=np.float16(30000)),
    Case(LIKELIHOOD, uniform(2, 4), i64([0, -1]), error="out of range"),
    Case(LIKELIHOOD, SCORES, LABELS[0], error="the labels must have shape [3, 2, 5]"),
    Case(ENTROPY, SCORES, LABELS, positive(5), error="each of 4 classes needs a weight"),
    Case(ENTROPY, SCORES, LABELS, reduction="max", error="none, sum or mean"),
]
