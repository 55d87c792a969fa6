import numpy as np

from tests.ops.onnx.case import HUGE, NAN, Case, bools, f32, i32, i64, integers, uniform

CUBE = uniform(3, 4, 5)
REPEATS = i32([[3, 1], [0, 7], [3, 1], [0, 2]])

CASES = [
    # k became an input in opset 10.
    Case("TopK", f32([1, 3, 2]), k=2, opset=7, outputs=2, expect=[f32([3, 2]), i64([1, 2])]),
    Case("TopK", CUBE, i64([2]), axis=0, outputs=2),
    Case("TopK", CUBE, i64([3]), axis=-2, largest=0, outputs=2),
    Case("TopK", f32([1, 3, 2]), i64([1]), sorted=0, outputs=2, expect=[f32([3]), i64([1])]),
    Case("TopK", i64([0, -HUGE - 1, 0]), i64([2]), largest=0, outputs=2, expect=[i64([-HUGE - 1, 0]), i64([1, 0])]),
    Case("TopK", np.uint8([200, 0, 9]), i64([1]), largest=0, outputs=2, expect=[np.uint8([0]), i64([1])]),
    Case("TopK", f32([NAN, 2, 1]), i64([2]), largest=0, outputs=2, expect=[f32([1, 2]), i64([2, 1])]),
    Case("TopK", CUBE, i64([0]), outputs=2, expect=[uniform(3, 4, 0), np.zeros((3, 4, 0), np.int64)]),
    Case("TopK", CUBE, i64([6]), outputs=2, error="cannot take the top 6"),
    Case("Unique", REPEATS, outputs=4),
    Case("Unique", REPEATS, axis=0, outputs=4),
    Case("Unique", REPEATS, axis=0, sorted=0, outputs=4),
    Case("Unique", integers(7, 300, 1, low=0, high=2), axis=-2, outputs=4),
    Case("Unique", uniform(9, 2, dtype=np.float16), axis=0, outputs=4),
    Case("Unique", f32([2, NAN, -1, 2]), expect=f32([-1, 2, NAN])),
    Case("Unique", f32([]), outputs=4),
    Case("NonZero", integers(3, 4, 50, low=-1, high=2)),
    Case("NonZero", f32([[0, 0]])),
    Case("NonZero", f32(1), expect=np.zeros((0, 1), np.int64)),
    Case("Compress", CUBE, bools(4), axis=-2),
    Case("Compress", CUBE, [False, True, True]),
    Case("Compress", CUBE, [False, False, False, True], axis=0, error="index 3"),
    *(
        Case("TopK", x, i64([6]), largest=0, outputs=2, expect=[x[[5, 4, 2, 3, 1, 0]], i64([5, 4, 2, 3, 1, 0])])
        for x in (
            np.array([NAN, np.inf, 0, -0.0, -2, -np.inf], dtype) for dtype in (np.float16, np.float32, np.float64)
        )
    ),
]
