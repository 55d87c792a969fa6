"""The ops that the quantiser writes."""

import numpy as np

from tests.ops.onnx.case import Case, f32

CODES = np.uint8([[0x10, 0x32, 0xF8, 0]])
SCALES = np.float16([[0.5, 2]])
BLOCKS = {"bits": 4, "block_size": 4, "depth": 6}
X = f32([-1.25, 0.3, 200])

CASES = [
    Case(
        "flatrun.DequantizeBlocks", CODES, SCALES, np.uint8([[0x91]]), **BLOCKS, expect=f32([[-0.5, 0, 0.5, 1, -2, 12]])
    ),
    Case("flatrun.DequantizeBlocks", CODES, SCALES[:, 1:], **BLOCKS, expect=f32([[-16, -14, -12, -10, 0, 14]])),
    Case("flatrun.DequantizeBlocks", CODES[:, :3], SCALES, **BLOCKS, error="the codes"),
    Case("flatrun.DequantizeBlocks", CODES, SCALES.T, **BLOCKS, error="the scales must have the shape"),
    Case("flatrun.DequantizeBlocks", CODES, SCALES, CODES, **BLOCKS, error="the zero points"),
    Case("flatrun.DequantizeBlocks", CODES, SCALES, bits=3, block_size=4, depth=6, error="4 or 8 bits"),
    Case("flatrun.DequantizeBlocks", CODES, SCALES, bits=4, block_size=0, depth=6, error="must be positive"),
    Case("flatrun.RoundToBytes", X, scale=0.5, zero_point=5, expect=f32([-1, 0.5, 125])),
    Case("flatrun.RoundToBytes", f32([-5, 0.3, 250]), expect=f32([-5, 0, 250])),
    Case("flatrun.RoundToBytes", X, scale=0.0, zero_point=5, error="the scale must be finite and above 0"),
    Case("flatrun.RoundToBytes", X, scale=0.5, zero_point=256, error="the zero point must be from 0 to 255"),
]
