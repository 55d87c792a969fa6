import numpy as np
from onnx import TensorProto

from tests.ops.onnx.case import INF, NAN, Case, bools, f32, i32, i64, integers, positive, uniform

X = uniform(3, 37)
SPECIAL = f32([-INF, -1, 0, NAN, INF])
DIVIDENDS = i32([7, -7, 7, -7])
DIVISORS = i32([2, 2, -2, -2])

CASES = [
    *(Case(op, X) for op in ["Abs", "Asinh", "Atan", "Ceil", "Cos", "Cosh", "Erf", "Exp", "Floor", "Neg"]),
    *(Case(op, X) for op in ["Reciprocal", "Sign", "Sin", "Sinh"]),
    *(Case(op, X / 2) for op in ["Acos", "Asin", "Atanh", "Tan"]),
    *(Case(op, positive(3, 37) + 1) for op in ["Acosh", "Log", "Sqrt"]),
    *(Case(op, SPECIAL) for op in ["Exp", "Log", "Sqrt", "IsNaN", "IsInf"]),
    Case("Expm1", X, opset=29, expect=np.expm1),
    Case("Log1p", X / 2, opset=29, expect=np.log1p),
    Case("Round", f32([-2.5, -0.5, 0.5, 1.5, 2.5, 2.6])),
    Case("Abs", integers(9, dtype=np.int8)),
    Case("IsInf", SPECIAL, detect_negative=0),
    Case("IsInf", SPECIAL, detect_positive=0),
    *(Case(op, uniform(2, 1, 19), positive(3, 1)) for op in ["Add", "Sub", "Mul", "Div"]),
    Case("Add", uniform(0, 3), uniform(3)),
    Case("Add", np.uint8([200, 1]), np.uint8(100)),
    Case("Mul", i64([2**40 + 1]), i64([2**20 + 1])),
    Case("Sub", uniform(5, dtype=np.float16), np.float16(1)),
    Case("Add", uniform(2, 3), uniform(2), error="shapes [2, 3] and [2] do not broadcast"),
    Case("Add", uniform(2), integers(2), error="int32"),
    Case("Add", X, error="input 1 is missing"),
    Case("Add", X, X, broadcast=1, error="the attribute 'broadcast' is not supported"),
    Case("Div", DIVIDENDS, DIVISORS, expect=i32([3, -3, -3, 3])),
    Case("Div", i32([-(2**31)]), i32([-1]), expect=i32([-(2**31)])),
    Case("Mod", DIVIDENDS, DIVISORS, expect=i32([1, 1, -1, -1])),
    Case("Mod", DIVIDENDS, DIVISORS, fmod=1, expect=i32([1, -1, 1, -1])),
    Case("Mod", X, f32(0.7), fmod=1),
    Case("Pow", positive(3, 5), uniform(5)),
    Case("Pow", X, i64(3)),
    Case("Pow", f32([-1, -2]), i64([2**24 + 1, -2]), expect=f32([-1, 0.25])),
    Case("Pow", i32([4, 9]), f32(0.5), expect=i32([2, 3])),
    Case("Pow", i64([3]), i32([39]), expect=i64([3**39])),
    *(Case(op, uniform(2, 3), uniform(3), uniform(2, 1)) for op in ["Sum", "Max", "Min"]),
    *(Case(op, f32([NAN, 1]), f32([1, NAN])) for op in ["Max", "Min"]),
    Case("Sum", X),
    Case("Sum", X, None, X, error="a required input is left out"),
    Case("Mean", uniform(3), uniform(2, 3), f32(1), expect=lambda a, b, c: (a + b + c) / 3),
    *(
        Case(op, f32([[0], [1], [NAN]]), f32([0, 1, 2]))
        for op in ["Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"]
    ),
    Case("Equal", i64([2**60, 2**60 + 1]), i64(2**60)),
    Case("Where", bools(2, 1, 4), uniform(3, 1), f32(7)),
    *(Case(op, [[False], [True]], [False, True]) for op in ["And", "Or", "Xor"]),
    Case("Not", bools(9)),
    *(Case(op, integers(3, 4), integers(4)) for op in ["BitwiseAnd", "BitwiseOr", "BitwiseXor"]),
    Case("BitwiseNot", np.uint16([0, 1, 65535])),
    Case("BitShift", np.uint8([1, 3, 255]), np.uint8([7, 1, 4]), direction="LEFT"),
    Case("BitShift", np.uint64([2**63]), np.uint64([0, 63]), direction="RIGHT"),
    Case("BitShift", np.uint8(1), np.uint8(1), error="the attribute 'direction' is missing"),
    Case("Cast", X * 9, to=TensorProto.INT32),
    Case("Cast", SPECIAL, to=TensorProto.BOOL),
    Case("Cast", X, to=TensorProto.FLOAT16, saturate=1),
    Case("Cast", X, to=TensorProto.COMPLEX64, error="element type 14 is not supported"),
    Case("CastLike", integers(5), np.float64([])),
    Case("MatMul", uniform(5, 33), uniform(33, 17)),
    Case("MatMul", uniform(4), uniform(4, seed=1)),
    Case("MatMul", uniform(4), uniform(2, 4, 3)),
    Case("MatMul", uniform(2, 3, 4), uniform(4)),
    Case("MatMul", uniform(2, 1, 3, 4), uniform(5, 4, 2)),
    Case("MatMul", uniform(3, 0), uniform(0, 2)),
    Case("MatMul", uniform(0, 3), uniform(3, 2)),
    Case("MatMul", integers(2, 3), integers(3, 4)),
    Case("MatMul", uniform(2, 3, dtype=np.float64), uniform(3, 4, dtype=np.float64)),
    Case("MatMul", uniform(2, 3), uniform(4, 2), error="the inner dimensions 3 and 4 differ"),
    Case("MatMul", f32(1), uniform(1, 2), error="a scalar is not a matrix"),
    Case("Gemm", uniform(3, 4), uniform(4, 5), uniform(5), opset=7),
    Case("Gemm", uniform(3, 4), uniform(5, 4), transB=1),
    Case("Gemm", uniform(4, 3), uniform(5, 4), uniform(3, 1), transA=1, transB=1, alpha=0.5, beta=-2.0),
    Case("Gemm", uniform(3, 4), uniform(4, 5), f32(NAN), beta=0.0),
    Case("Gemm", uniform(2, 3, 4), uniform(4, 5), error="expected matrices"),
    Case("Gemm", uniform(1, 4), uniform(4, 5), uniform(3, 5), error="does not broadcast to [1, 5]"),
    Case("BitCast", f32([1, -0.0]), to=TensorProto.INT32, opset=26, expect=i32([0x3F800000, -(2**31)])),
    Case("BitCast", np.uint16(0x3C00), to=TensorProto.FLOAT16, opset=26, expect=np.float16(1)),
    Case("BitCast", f32([1, 2]), to=TensorProto.INT64, opset=26, error="cannot read the bits"),
    Case("Cast", f32([0.1, INF]), to=TensorProto.STRING, expect=np.array([b"0.1", b"INF"])),
    *(
        Case("Where", bools(*condition), integers(*a, dtype=dtype), integers(*b, dtype=dtype, seed=1))
        for condition in [(5, 37), (5, 1)]
        for a, b, dtype in [
            ((37,), (5, 37), np.int8),
            ((5, 1), (37,), np.int16),
            ((5, 37), (), np.int32),
            ((), (5, 1), np.int64),
        ]
    ),
]
