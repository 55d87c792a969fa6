from tests.ops.onnx.case import HUGE, Case, f32, i32, i64, integers, uniform

CUBE = uniform(3, 4, 5)
ROW = f32([1, 2, 3, 4])
MEAN = {"opset": 29, "reduction": "mean"}

CASES = [
    Case("Gather", CUBE, i64([[0, -1], [2, 2]])),
    Case("Gather", CUBE, i32(-2), axis=-1),
    Case("Gather", CUBE, i64([]), axis=1, expect=uniform(3, 0, 5)),
    Case("Gather", ROW, i64([4]), error="index 4"),
    Case("Gather", ROW, i64([-5]), error="index -5"),
    Case("Gather", ROW, f32([1]), error="float32"),
    Case("GatherElements", CUBE, integers(3, 6, 5, low=0, high=4), axis=1),
    Case("GatherElements", f32([[1, 2, 3], [4, 5, 6]]), i64([[-1, 0]]), expect=f32([[4, 2]])),
    Case("GatherElements", ROW, i64([9]), error="index 9"),
    Case("GatherND", CUBE, i64([[0, 1], [-1, 3]])),
    Case("GatherND", CUBE, i64([[1], [0], [3]]), batch_dims=1),
    Case("GatherND", CUBE, i64([0, 4]), error="index 4"),
    Case("Scatter", ROW, i64([3, 0]), f32([8, 9]), opset=9, expect=f32([9, 2, 3, 8])),
    Case("ScatterElements", uniform(2, 4), i64([[1, -1], [0, 2]]), uniform(2, 2), axis=1),
    *(
        Case("ScatterElements", ROW, i64([1, 1]), f32([-5, 6]), reduction=how, expect=f32([1, joined, 3, 4]))
        for how, joined in {"add": 3, "mul": -60, "max": 6, "min": -5}.items()
    ),
    Case("ScatterElements", ROW, i64([4]), f32([0]), error="index 4"),
    Case("ScatterElements", ROW, i64([0]), f32([0]), reduction="mean", error="'mean' is not supported"),
    Case("ScatterND", CUBE, i64([[2, 1], [0, -1]]), uniform(2, 5)),
    Case("ScatterND", CUBE, i64([[1], [1]]), uniform(2, 4, 5), reduction="add"),
    Case("ScatterND", CUBE, i64([[1]]), uniform(2, 4, 5), error="updates"),
    # The attributes became inputs in opset 10, which also added steps.
    Case("Slice", CUBE, opset=7, starts=[1, 0], ends=[2, -1], expect=CUBE[1:2, :-1]),
    Case("Slice", CUBE, opset=9, starts=[-3], ends=[1000], axes=[2], expect=CUBE[:, :, -3:]),
    Case("Slice", CUBE, i32([1, 1]), i32([3, 3]), opset=10),
    Case("Slice", CUBE, i64([0, 1]), i64([HUGE, 4]), i64([-1, 1]), i64([2, 2])),
    Case("Slice", CUBE, i64([-1]), i64([-HUGE - 1]), None, i64([-1]), expect=CUBE[::-1]),
    Case("Slice", CUBE, i64([3]), i64([1]), i64([1])),
    Case("Slice", ROW, i64([HUGE]), i64([-HUGE]), i64([0]), i64([-HUGE - 1]), expect=f32([4])),
    Case("Slice", ROW, i64([1]), i64([HUGE]), i64([0]), i64([HUGE]), expect=f32([2])),
    Case("Slice", ROW, i64([-9]), i64([-9]), i64([0]), i64([-1]), expect=f32([1])),
    Case("Slice", f32([]), i64([-1]), i64([-9]), i64([0]), i64([-1]), expect=f32([])),
    Case("Slice", ROW, i64([0]), i64([1]), i64([0]), i64([0]), error="step"),
    Case("Slice", CUBE, i64([0, 0]), i64([1]), error="must be equally long"),
    Case("Slice", CUBE, i64([0, 1]), i64([1, 2]), i64([2, -1]), error="repeat"),
    Case("TensorScatter", uniform(2, 3, 5, 2), uniform(2, 3, 2, 2), i64([3, 1]), opset=24),
    Case("TensorScatter", CUBE, uniform(3, 4, 2), axis=-1, opset=24),
    Case("TensorScatter", CUBE, uniform(3, 3, 5), i64([3, 0, 6]), mode="circular", opset=24),
    Case("TensorScatter", CUBE, uniform(3, 3, 5), i64([2, 0, 0]), opset=24, error="index 4"),
    Case("TensorScatter", CUBE, uniform(3, 2, 4), opset=24, error="does not fit"),
    Case("TensorScatter", CUBE, CUBE, axis=0, opset=24, error="the batch axis"),
    Case("ReverseSequence", CUBE, i64([3, 1, 2, 1])),
    Case("ReverseSequence", f32([[1, 2, 3]]), i64([2]), time_axis=1, batch_axis=0, expect=f32([[2, 1, 3]])),
    Case("ReverseSequence", CUBE, i64([4, 1, 2, 0]), error="index 4"),
    Case(
        "ScatterND",
        f32([[1, 2], [3, 4]]),
        i64([[0], [0]]),
        f32([[3, 4], [5, 7.5]]),
        **MEAN,
        expect=f32([[3, 4.5], [3, 4]]),
    ),
    Case("ScatterElements", i32([1, -2, 5]), i64([0, 1]), i32([2, -1]), **MEAN, expect=i32([1, -2, 5])),
    Case(
        "ScatterElements",
        i64([HUGE, -HUGE]),
        i64([0, 0, 1]),
        i64([HUGE, HUGE - 7, 3 - HUGE]),
        **MEAN,
        expect=i64([HUGE - 3, 1 - HUGE]),
    ),
    Case("ScatterElements", [True], i64([0]), [False], **MEAN, error="a mean needs numbers"),
]
