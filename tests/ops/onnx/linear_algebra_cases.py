import numpy as np

from tests.ops.onnx.case import Case, f32, integers, uniform


def grouped(rows, turned=0, lowest=0, **options):
    x, weights, bias = uniform(rows, 4), uniform(5, 4, 3), uniform(5, 3)
    chosen = integers(rows, 2, low=lowest, high=lowest + 5)
    expect = np.einsum("mk,mskn->msn", x, weights[chosen]) + bias[chosen]
    stored = weights.swapaxes(1, 2).copy() if turned else weights
    return Case("GroupedMatMul", x, stored, chosen, bias, opset=29, transB=turned, expect=expect, **options)


CASES = [
    Case("Det", f32([[0, 2], [3, 1]]), expect=f32(-6)),
    Case("Det", uniform(2, 3, 4, 4)),
    Case("Det", uniform(2, 3), error="must be square"),
    *(grouped(rows, turned) for rows in (0, 2, 9) for turned in (0, 1)),
    *(grouped(rows, lowest=-5, error="out of range") for rows in (2, 9)),
]
