from tests.ops.onnx.case import Case, f32, uniform

CASES = [
    Case("Det", f32([[0, 2], [3, 1]]), expect=f32(-6)),
    Case("Det", uniform(2, 3, 4, 4)),
    Case("Det", uniform(2, 3), error="must be square"),
]
