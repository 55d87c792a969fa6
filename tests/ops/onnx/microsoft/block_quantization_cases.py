import numpy as np

from tests.ops.onnx.case import Case, f32, i64, integers, positive, uniform

FP4 = np.outer([1, -1], [0, 1 / 16, 8, 12, 4, 6, 2, 3]).ravel() / 12
NF4 = np.ravel(
    [
        [-1, -0.6961928, -0.5250731, -0.3949175, -0.2844414, -0.1847734, -0.09105, 0],
        [0.0795803, 0.1609302, 0.2461123, 0.3379152, 0.4407098, 0.562617, 0.7229568, 1],
    ]
)


def case(op, *inputs, **options):
    return Case(f"com.microsoft.{op}", *inputs, **options)


def packed(codes, bits):
    """Along the last axis, low bits first."""
    each = 8 // bits
    padded = np.pad(codes, [(0, 0)] * (codes.ndim - 1) + [(0, -codes.shape[-1] % each)])
    return (padded.reshape(*codes.shape[:-1], -1, each) << np.arange(0, 8, bits)).sum(-1).astype(np.uint8)


def codes_of(bits, *shape):
    return integers(*shape, low=0, high=2**bits)


def matmul_nbits(bits, zero_dtype=None, depth=40, block_size=16, dtype=np.float32, groups=None, x=None, **options):
    blocks = -(-depth // block_size)
    codes = codes_of(bits, 5, blocks * block_size)
    zeros = codes_of(bits, 5, blocks) if zero_dtype else np.full((5, blocks), 2 ** (bits - 1))
    x = uniform(2, 3, depth, dtype=dtype) if x is None else x
    scales, bias = (positive(5, blocks) / 2**bits).astype(dtype), uniform(5, dtype=dtype)
    block_of = np.arange(depth) // block_size if groups is None else groups
    weights = (codes[:, :depth] - zeros[:, block_of]) * np.float64(scales[:, block_of])
    stored_zeros = zero_dtype and (packed(zeros, bits).ravel() if zero_dtype == np.uint8 else zeros.astype(zero_dtype))
    inputs = x, packed(codes, bits).reshape(5, blocks, -1), scales.ravel(), stored_zeros, groups, bias
    expect = (x @ weights.T + bias).astype(dtype)
    return case("MatMulNBits", *inputs, K=depth, N=5, bits=bits, block_size=block_size, expect=expect, **options)


def matmul_bnb4(book, depth, columns=5, trans_b=1):
    codes = codes_of(4, columns * depth)
    scales = positive(-(-codes.size // 16))
    weights = (book[codes] * scales.repeat(16)[: codes.size]).reshape(columns, depth)
    x = uniform(4, depth if trans_b else columns)
    stored = packed(codes, 4)
    attributes = {"K": depth, "N": columns, "block_size": 16, "quant_type": int(book is NF4), "transB": trans_b}
    expect = f32(x @ (weights.T if trans_b else weights))
    return case("MatMulBnb4", x, stored << 4 | stored >> 4, scales, expect=expect, **attributes)


def gather_blocks(bits, shape, *, has_zeros=True, quantize_axis=1, gather_axis=0, dtype=np.float32):
    blocks = list(shape)
    blocks[quantize_axis] = -(-shape[quantize_axis] // 16)
    codes, scales = codes_of(bits, *shape), positive(*blocks, dtype=dtype)
    zeros = codes_of(bits, *blocks) if has_zeros else np.full(blocks, 2 ** (bits - 1))
    block_of = np.arange(shape[quantize_axis]) // 16
    table = (codes - zeros.take(block_of, quantize_axis)) * np.float64(scales.take(block_of, quantize_axis))
    indices = i64([[2, 0], [-1, 2]])
    inputs = packed(codes, bits), indices, scales, packed(zeros, bits) if has_zeros else None
    axes = {"quantize_axis": quantize_axis, "gather_axis": gather_axis}
    expect = table.take(indices, gather_axis).astype(dtype)
    return case("GatherBlockQuantized", *inputs, bits=bits, block_size=16, expect=expect, **axes)


X, CODES, SCALES = uniform(2, 16), packed(codes_of(4, 5, 1, 16), 4), positive(5)
SIZES = {"K": 16, "N": 5, "block_size": 16}
# Each block has 127, so rounding to bytes changes nothing.
WHOLE = f32(np.where(np.arange(40) % 16 == 0, 127, integers(7, 40, low=-127, high=128))) / 128
TABLE = np.full((2, 8), 0x9A, np.uint8)

CASES = [
    matmul_nbits(4),
    matmul_nbits(4, np.uint8),
    matmul_nbits(4, np.float32, depth=64, block_size=32),
    matmul_nbits(4, np.uint8, block_size=8),
    matmul_nbits(4, np.uint8, block_size=256),
    matmul_nbits(4, np.float16, dtype=np.float16),
    matmul_nbits(4, x=uniform(40)),
    matmul_nbits(4, x=uniform(0, 40)),
    matmul_nbits(2, np.uint8),
    matmul_nbits(8, np.uint8, weight_prepacked=0),
    *(matmul_nbits(bits, np.uint8, x=WHOLE, accuracy_level=4) for bits in (2, 4, 8)),
    matmul_nbits(4, np.uint8, groups=np.int32(np.arange(40) * 7 % 40 // 16)),
    matmul_nbits(4, np.uint8, groups=integers(40, low=0, high=3)),
    case("MatMulNBits", X, CODES[:0], SCALES[:0], None, None, SCALES, **SIZES, expect=np.tile(SCALES, (2, 1))),
    case("MatMulNBits", X, CODES, SCALES, **SIZES, bits=3, error="2, 4 or 8 bits"),
    case("MatMulNBits", X, CODES, SCALES, **SIZES, weight_prepacked=1, error="prepacked for a GPU"),
    case("MatMulNBits", X, CODES, SCALES, K=16, N=5, block_size=0, error="block_size must be positive, found 0"),
    case("MatMulNBits", X, CODES, SCALES, K=32, N=5, block_size=16, error="A must be floats of shape [..., 32]"),
    case("MatMulNBits", X, CODES, SCALES, K=16, N=5, block_size=32, error="B must have the 80 elements"),
    case("MatMulNBits", X, CODES, positive(6), **SIZES, error="scales must have the 5 elements"),
    case("MatMulNBits", X, CODES, SCALES, CODES, **SIZES, error="zero_points must have the 5 elements"),
    case("MatMulNBits", X, CODES, SCALES, None, np.ones(16, np.int32), **SIZES, error="index 1"),
    matmul_bnb4(FP4, 32),
    matmul_bnb4(NF4, 48),
    matmul_bnb4(NF4, 21),
    matmul_bnb4(FP4, 32, trans_b=0),
    case("MatMulBnb4", X, CODES, SCALES, **SIZES, quant_type=2, error="0 for FP4 or 1 for NF4"),
    *(gather_blocks(bits, (5, 40)) for bits in (2, 4, 8)),
    gather_blocks(4, (5, 32), has_zeros=False, dtype=np.float16),
    gather_blocks(4, (3, 2, 48), quantize_axis=-1),
    gather_blocks(4, (3, 20, 6)),
    gather_blocks(8, (20, 3), quantize_axis=0, gather_axis=1),
    case(
        "GatherBlockQuantized",
        TABLE,
        i64([2, -2, -3]),
        f32([[3], [4]]),
        block_size=16,
        expect=f32([[0] * 16, [6, 3] * 8, [0] * 16]),
    ),
    case("GatherBlockQuantized", TABLE, i64([0]), positive(2, 2), block_size=16, error="scales of shape [2, 1]"),
]
