import numpy as np
from onnx import TensorProto
from onnx.numpy_helper import from_array

from tests.ops.onnx.case import HUGE, INF, Case, bools, f32, i32, i64, integers, uniform

CUBE = uniform(2, 3, 4)

CASES = [
    Case("Constant", value=from_array(CUBE), opset=7),
    Case("Constant", value_int=2**60 + 1),
    Case("Constant", value_ints=[1, -2]),
    Case("Constant", value_float=0.0),
    Case("Constant", value_floats=[0.1, 2.0]),
    Case("Constant", value_floats=[1, 2], error="the attribute 'value_floats' must be a list of floats"),
    Case("Constant", value_string="a", expect=np.array(b"a")),
    Case("Constant", value_strings=["a", "bc"], expect=np.array([b"a", b"bc"])),
    Case("Constant", error="the attribute 'value' is missing"),
    Case("ConstantOfShape", i64([2, 3])),
    Case("ConstantOfShape", i64([2, 0]), value=from_array(i32([7]))),
    Case("ConstantOfShape", i64([]), value=from_array(np.array([True]))),
    Case("ConstantOfShape", i64([2, -1]), error="negative"),
    Case("ConstantOfShape", i64([2**40, 2**40]), error="too large"),
    Case("Shape", CUBE, opset=7),
    Case("Shape", f32(1)),
    Case("Shape", CUBE, start=-2, end=9, expect=i64([3, 4])),
    Case("Shape", CUBE, start=2, end=1, expect=i64([])),
    Case("Size", CUBE),
    Case("Range", i32(10), i32(3), i32(-3)),
    Case("Range", f32(1), f32(2.1), f32(0.25)),
    Case("Range", i64(3), i64(1), i64(1)),
    Case("Range", i64(2**60), i64(2**60 + 3), i64(1), expect=2**60 + np.arange(3)),
    Case("Range", i64(0), i64(2**60 + 1), i64(2**59), expect=i64([0, 2**59, 2**60])),
    Case("Range", i64(0), i64(1), i64(0), error="the step must not be 0"),
    Case("Range", f32(0), f32(INF), f32(1), error="too long"),
    Case("Range", i64(-HUGE), i64(HUGE), i64(1), error="too long"),
    Case("EyeLike", integers(3, 4)),
    Case("EyeLike", uniform(4, 3), k=-1, dtype=TensorProto.DOUBLE),
    Case("EyeLike", CUBE, error="expected a matrix"),
    Case("Trilu", CUBE),
    Case("Trilu", bools(4, 3), i64(-1), upper=0),
    Case("Trilu", uniform(0, 3), i64(9)),
    Case("OneHot", i64([[0, 2], [1, 1]]), i64(3), f32([-1, 5]), axis=1),
    # Negative indices count from the end since opset 11.
    Case("OneHot", i64([-1, 3]), f32(3), i32([0, 1]), opset=9, expect=i32([[0, 0, 0], [0, 0, 0]])),
    Case("OneHot", f32([-1, 3]), i64([3]), i32([0, 1]), opset=11, expect=i32([[0, 0, 1], [0, 0, 0]])),
    Case("OneHot", i64([0]), i64(-3), i32([0, 1]), error="negative"),
    Case("Constant", value_int=1, value_float=2.0, error="expected one attribute"),
]
