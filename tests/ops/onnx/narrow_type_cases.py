import numpy as np
from onnx import TensorProto

from tests.ops.onnx.case import INF, NAN, Case, f32, i32

BYTES = np.uint8([0x8F, 0x07])

CASES = [
    Case("flatrun.Unpack", BYTES, type=TensorProto.INT4, shape=[3], expect=np.int8([-1, -8, 7])),
    Case("flatrun.Unpack", BYTES, type=TensorProto.UINT2, shape=[2, 3], expect=np.uint8([[3, 3, 0], [2, 3, 1]])),
    Case("flatrun.Unpack", BYTES, type=TensorProto.FLOAT4E2M1, shape=[4], expect=f32([-6, 0, 6, 0])),
    Case("flatrun.Unpack", BYTES, type=TensorProto.INT4, shape=[5], error="the packed tensor"),
    Case("flatrun.Unpack", BYTES, type=TensorProto.INT8, shape=[2], error="'type' must be"),
    Case("flatrun.NarrowCast", i32([-9, -8, 7, 8, 21]), to=TensorProto.INT4, expect=np.int8([7, -8, 7, -8, 5])),
    Case("flatrun.NarrowCast", f32([0.5, 1.5, 2.7, -1]), to=TensorProto.UINT2, expect=np.uint8([0, 2, 3, 3])),
    Case(
        "flatrun.NarrowCast", f32([17, 1e9, -INF, NAN]), to=TensorProto.FLOAT8E4M3FN, expect=f32([16, 448, -448, NAN])
    ),
    Case("flatrun.NarrowCast", f32([1]), to=TensorProto.FLOAT8E8M0, error="rounding to float8e8m0"),
]
