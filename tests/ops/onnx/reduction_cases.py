import numpy as np

from tests.ops.onnx.case import INF, NAN, Case, bools, f32, i32, i64, integers, positive, uniform

CUBE = uniform(3, 4, 19)
TIES = f32([[2, 7, 7], [1, 1, 3]])
# What each reduction makes of no elements.
IDENTITIES = {"Sum": 0, "Prod": 1, "Max": -INF, "Min": INF, "L1": 0, "L2": 0, "SumSquare": 0, "LogSumExp": -INF}

CASES = [
    # The axes became an input in opset 13 for ReduceSum, and in 18 for the others.
    *(Case(f"Reduce{kind}", CUBE, opset=11, axes=[0, -2], keepdims=0) for kind in [*IDENTITIES, "Mean"]),
    *(Case(f"Reduce{kind}", CUBE, i64([-1]), opset=18) for kind in [*IDENTITIES, "Mean"]),
    *(Case(f"Reduce{kind}", uniform(1, 0), i64([1]), expect=f32([[value]])) for kind, value in IDENTITIES.items()),
    Case("ReduceSum", CUBE, i64([1]), opset=13, keepdims=0),
    Case("ReduceMean", CUBE, opset=13, axes=[1]),
    Case("ReduceMean", CUBE, opset=7),
    Case("ReduceSum", CUBE, i64([]), keepdims=0),
    Case("ReduceSum", CUBE, i64([]), noop_with_empty_axes=1, expect=CUBE),
    Case("ReduceSumSquare", CUBE, noop_with_empty_axes=1, keepdims=0, expect=CUBE * CUBE),
    Case("ReduceSum", f32(3), expect=f32(3)),
    Case("ReduceSum", uniform(0, 3), i64([1])),
    Case("ReduceSum", i64([2**60, 1]), expect=i64([2**60 + 1])),
    Case("ReduceSum", np.ones(4096, np.float16), expect=np.float16([4096])),
    Case("ReduceMean", i32([1, 2, 4]), expect=i32([2])),
    Case("ReduceL2", i32([3, 4]), expect=i32([5])),
    Case("ReduceMax", bools(4, 2), i64([1])),
    Case("ReduceMax", f32([1, NAN, 2]), expect=f32([NAN])),
    Case("ReduceMin", integers(3, 5, dtype=np.int8), i64([0])),
    Case("ReduceLogSum", positive(3, 4), i64([0])),
    Case("ReduceLogSumExp", f32([[1e4, 1e4], [-INF, -INF]]), i64([1]), expect=f32([[1e4 + np.log(2)], [-INF]])),
    Case("ReduceSum", CUBE, i64([3]), error="axis 3 is out of range for rank 3"),
    Case("ReduceSum", CUBE, i64([0]), axes=[1], error="the attribute 'axes' is not supported"),
    *(Case(op, CUBE, opset=7) for op in ["ArgMax", "ArgMin"]),
    *(Case(op, TIES, axis=-1, keepdims=0) for op in ["ArgMax", "ArgMin"]),
    *(Case(op, TIES, axis=1, select_last_index=1) for op in ["ArgMax", "ArgMin"]),
    Case("ArgMax", uniform(0, 3), error="empty"),
    Case("CumSum", CUBE, i32(-2)),
    Case("CumSum", i32([1, 2, 3]), i64(0), exclusive=1, reverse=1, expect=i32([5, 3, 0])),
    Case("CumProd", f32([2, 3, 4]), i64(0), opset=26, exclusive=1, expect=f32([1, 2, 6])),
    *(
        Case(op, np.ones(70000, np.float16), expect=np.float16([np.log(70000) + more]))
        for op, more in [("ReduceLogSum", 0), ("ReduceLogSumExp", 1)]
    ),
    Case("LogCumSumExp", uniform(2, 11, 3) * 200, opset=29, axis=1, expect=lambda x: np.logaddexp.accumulate(x, 1)),
    Case(
        "LogCumSumExp", f32([-INF, -INF, 1, INF, 2, NAN, 3]), opset=29, expect=f32([-INF, -INF, 1, INF, INF, NAN, NAN])
    ),
]
