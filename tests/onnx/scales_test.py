"""Stored scales, zero points and block sizes that no quantiser writes, and odd ones that they do."""

import numpy as np
import pytest

from tests.onnx.graphs import check, parse, refusal, with_defaults

X = {"x": np.float32([[1, 2, 3, 4]])}
QUANTIZE = "g (float[1,4] x) => (y) { y = QuantizeLinear (x, s) }"
DEQUANTIZE = "g () => (y) <int8[1,4] w = {1,2,3,4}> { y = DequantizeLinear (w, s) }"
IN_BLOCKS = "g () => (y) <int8[1,4] w = {1,2,3,4}> { y = DequantizeLinear <block_size = 3> (w, s) }"


def with_scale(source, scale):
    return with_defaults(parse(source), {"s": scale})


@pytest.mark.parametrize(
    ("source", "scale", "cause"),
    [
        (QUANTIZE, np.float32([1, 1, -0.0, 1]), "the scale 's' must be finite and not 0, found -0 at element 2"),
        (QUANTIZE, np.float16(np.inf), "the scale 's' must be finite and not 0, found inf"),
        (DEQUANTIZE, np.float32([1, np.nan, 0, 1]), "the scale 's' must be finite, found nan at element 1"),
        (DEQUANTIZE, np.float32([1, 1, 1]), "float32[3] 's': axis 1 of [1, 4] needs one scale for each"),
        (DEQUANTIZE, np.int8(1), "int8[] 's': the scale must be"),
        (IN_BLOCKS, np.float32([[1, 1, 1]]), "'s': blocks of 3 in [1, 4] need a scale of shape [1, 2], found [1, 3]"),
    ],
)
def test_a_bad_scale_is_named(source, scale, cause):
    assert cause in refusal(with_scale(source, scale), X if source == QUANTIZE else None)


def test_a_scale_in_a_constant_node_is_checked():
    model = parse("g (float[1,4] x) => (y) { s = Constant <value = float {0}> ()  y = QuantizeLinear (x, s) }")
    assert "the scale 's' must be finite and not 0" in refusal(model, X)


def test_a_block_s_scale_may_be_0_or_negative():
    check(with_scale(IN_BLOCKS, np.float32([[-2, 0]])), ({}, [np.float32([[-2, -4, -6, 0]])]))
