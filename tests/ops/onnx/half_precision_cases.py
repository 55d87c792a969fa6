"""Ops on float16 whose results fit, though a step on the way to them would not."""

import numpy as np

from tests.ops.onnx.case import Case, f16, i64

LARGE = f16([[60000, 60000]])
CASES = [
    Case("Gemm", LARGE, f16([[2], [2]]), alpha=1 / 64, expect=f16([[3750]])),
    Case("Gemm", LARGE, f16([[1], [1]]), f16([-60000]), beta=2.0, expect=f16([[0]])),
    Case("Gemm", LARGE, f16([[1000], [1000]]), alpha=1e-8, expect=f16([[1.2]])),
    Case("com.microsoft.FusedMatMul", LARGE, f16([[2], [2]]), alpha=1 / 64, expect=f16([[3750]])),
    Case("com.microsoft.BiasSoftmax", LARGE, LARGE, is_inner_broadcast=0, expect=f16([[0.5, 0.5]])),
    Case("Sum", LARGE, LARGE, -LARGE, expect=LARGE),
    Case("Mean", LARGE, LARGE, expect=LARGE),
    Case("Celu", f16([-1]), alpha=1e5, expect=f16([-1])),
    Case("ReduceL2", f16([300, 400]), expect=f16([500])),
    Case("ReduceLogSum", LARGE, expect=f16([[np.log(120000)]])),
    Case("LpNormalization", LARGE, p=1, expect=f16([[0.5, 0.5]])),
    Case(
        "LayerNormalization",
        f16([0, 0, 0, 4]),
        f16([40000] * 4),
        f16([0, 0, 0, -40000]),
        expect=f16([-23094] * 3 + [29282]),
    ),
    Case(
        "LSTM",
        LARGE[None],
        f16([[[1, 1]] * 4]),
        f16([[[0]] * 4]),
        f16([[-60000] * 8]),
        hidden_size=1,
        expect=f16([[[[0]]]]),
    ),
    Case(
        "STFT",
        f16([[[60000], [60000]]]),
        i64(1),
        f16([2, -2]),
        i64(2),
        onesided=1,
        expect=f16([[[[0, 0], [np.inf, 0]]]]),
    ),
]
