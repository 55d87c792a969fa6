import numpy as np
import pytest

from tests.onnx.graphs import check, parse, refusal

CUBE = np.arange(-4, 4, dtype=np.float32).reshape(2, 2, 2)


def old_model(node, opset):
    return parse(f"g (float[2, 2, 2] x) => (y) <float[2] w = {{2, 3}}> {{ y = {node} }}", opset)


@pytest.mark.parametrize(
    ("node", "opset", "expected"),
    [
        ("Neg <consumed_inputs = [0]> (x)", 1, -CUBE),
        ("Mul <broadcast = 1> (x, w)", 6, CUBE * [2, 3]),
        ("Mul <broadcast = 1, axis = 0> (x, w)", 6, CUBE * [[[2]], [[3]]]),
        ("PRelu (x, w)", 6, np.where(CUBE < 0, CUBE * [[2], [3]], CUBE)),
        ("Dropout <is_test = 1> (x)", 6, CUBE),
    ],
)
def test_ops_of_old_opsets(node, opset, expected):
    check(old_model(node, opset), ({"x": CUBE}, [np.float32(expected)]))


@pytest.mark.parametrize(
    ("node", "opset", "cause"),
    [
        ("Reshape <shape = [8]> (x)", 4, "unsupported op: onnx.Reshape (node 'y'; its form before opset 5 is not"),
        ("Dropout (x)", 6, "is_test must be 1"),
        ("Mul <broadcast = 1, axis = 3> (x, w)", 6, "cannot broadcast [2] to [2, 2, 2] from axis 3"),
        ("Mul <broadcast = 1> (x, w)", 7, "the attribute 'broadcast' is not supported"),
    ],
)
def test_old_forms_that_are_refused(node, opset, cause):
    assert cause in refusal(old_model(node, opset), {"x": CUBE})
