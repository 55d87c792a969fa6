import numpy as np
import pytest
from onnx import helper, numpy_helper

from tests.harness.program import make_model
from tests.onnx.graphs import check, refusal


def sparse_model(indices, shape=(2, 3)):
    """Has one sparse tensor twice: as an initializer, and as a Constant."""
    values, indices = numpy_helper.from_array(np.float32([1, 2, 3]), "w"), numpy_helper.from_array(np.int64(indices))
    sparse = helper.make_sparse_tensor(values, indices, shape)
    model = make_model([helper.make_node("Constant", [], ["y"], sparse_value=sparse)], [], ["w", "y"])
    model.graph.sparse_initializer.append(sparse)
    return model


@pytest.mark.parametrize("indices", [[1, 3, 5], [[0, 1], [1, 0], [1, 2]]])
def test_sparse_tensors(indices):
    check(sparse_model(indices), ({}, [np.float32([[0, 1, 0], [2, 0, 3]])] * 2))


@pytest.mark.parametrize(
    ("indices", "shape", "cause"),
    [
        ([1, 3, 6], [2, 3], "sparse tensor 'w': index 6 is outside [2, 3]"),
        ([[0, 1], [0, 3], [1, 2]], [2, 3], "index 3 is outside"),
        ([1, 3], [2, 3], "must be integers of shape [3]"),
        ([1, 3, 5], [2**20, 2**20], "over 1 GiB"),
    ],
)
def test_a_bad_sparse_tensor(indices, shape, cause):
    assert cause in refusal(sparse_model(indices, shape))
