"""Finding the node at which a run goes wrong."""

import numpy as np
import pytest

from tests.harness.program import echo, failure, output, save
from tests.onnx.graphs import parse

X = np.float32([1, 4])
TRUTH = {"c": np.log(X), "b": np.sqrt(np.log(X)), "a": -np.sqrt(np.log(X))}


@pytest.fixture
def chain(empty_folder):
    """Its tensors are computed in the reverse of their names' order."""
    return save(parse("g (float[N] x) => (float[] a) { c = Log (x)  b = Sqrt (c)  a = Neg (b) }"))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ("[1, -1]", "the first NaN comes from node 'c' (onnx.Log): 'c'[1]\n"),
        ("[0.5, 2]", "the first NaN comes from node 'b' (onnx.Sqrt): 'b'[0]\n"),
        ("[1, 0]", "'b'[1]; the first infinity comes from node 'c' (onnx.Log): 'c'[1]\n"),
        ("[NaN]", "the first NaN comes from an input: 'x'[0]\n"),
        ("[Infinity]", "the output 'a'[0] is infinite; the first infinity comes from an input: 'x'[0]\n"),
    ],
)
def test_check_numerics_names_the_first_node(chain, values, message):
    assert failure("run", chain, "--input", values, "--check-numerics").endswith(message)


def test_check_numerics_passes_a_mask_of_infinities():
    model = save(parse("g (float[N] x) => (float[] y) { m = Log (x)  y = Softmax (m) }"))
    assert output("run", model, "--input", "[1, 0]", "--check-numerics") == "y: float32[2]\n[1, 0]\n"


def test_check_numerics_looks_into_loops():
    model = parse("""g (float x) => (float y) <int64 n = {5}, bool go = {1}> {
        y = Loop (n, go, x) <body = b (int64 i, bool c, float s) => (bool c, float t) { t = Log (s) }>
    }""")
    assert "(onnx.Log)" in failure("run", save(model), "--input", "20", "--check-numerics")


def test_expect_lists_what_matches(chain):
    np.savez("truth.npz", **TRUTH)
    lines = output("run", chain, "--input", "[1, 4]", "--expect", "truth.npz").splitlines()
    assert [line.split()[:2] for line in lines] == [[name, "matches"] for name in "abc"]


def test_expect_names_the_first_tensor_that_differs(chain):
    np.savez("truth.npz", **TRUTH | {"b": np.float32([0, 1.25]), "a": np.float32([0, -1.25])})
    flags = "run", chain, "--input", "[1, 4]", "--expect", "truth.npz"
    message = failure(*flags)
    assert "2 of 3 tensors differ; the first is 'b', from node 'b' (onnx.Sqrt): 1 of 2 elements differ" in message
    assert "first [1]: found 1.1774" in message
    assert "matches" in output(*flags, "--atol", "0.1")


@pytest.mark.parametrize(
    ("found", "expected", "cause"),
    [
        (np.float32([1]), np.float32([[1]]), "found float32[1], expected float32[1, 1]"),
        (np.float32([np.nan]), np.float32([1]), "found nan, expected 1"),
        (np.int64([2**53 + 1]), np.int64([2**53]), "1 of 1 elements differ"),
        (np.uint64([2**64 - 1]), np.int64([-1]), "1 of 1 elements differ"),
    ],
)
def test_expect_sees_each_kind_of_difference(found, expected, cause):
    np.save("x.npy", found)
    np.savez("truth.npz", y=expected)
    assert cause in failure("run", echo(found), "--input", "x.npy", "--expect", "truth.npz")


def test_expect_refuses_a_name_that_the_graph_lacks(chain):
    np.savez("truth.npz", A=X)
    assert "did you mean 'a'?" in failure("run", chain, "--input", "[1, 4]", "--expect", "truth.npz")


def test_inputs_that_disagree_on_a_named_axis_are_pointed_out():
    model = save(parse("g (float[length] ids, float[length] mask) => (float[] y) { y = Add (ids, mask) }"))
    message = failure("run", model, "--input", "ids=[1,2,3]", "--input", "mask=[1,1]")
    assert "the axis 'length' has size 3 in input 'ids', and 2 in input 'mask'" in message
