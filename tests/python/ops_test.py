import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from onnx.helper import make_node

import flatrun
from tests.harness.program import assert_same, declare
from tests.python.support import first_type, one_op, onnx_file, with_custom_op

X = np.float32([[1, 4, 2], [8, 5, 7]])


def double(node, inputs):
    return [2 * inputs[0]]


def raising(error):
    def function(node, inputs):
        raise error

    return function


def test_evaluate_passes_each_kind_of_argument():
    values, indices = flatrun.evaluate("top_k", X, ints=[np.int8(2)])
    assert (values.tolist(), indices.tolist()) == ([[4, 2], [8, 7]], [[1, 2], [0, 2]])
    assert_same(*flatrun.evaluate("clipbyvalue", X, floats=[2, 5.5]), X.clip(2, 5.5))
    assert_same(*flatrun.evaluate("reduce_sum", X, ints=[1], bools=[True]), X.sum(1, keepdims=True))
    assert_same(*flatrun.evaluate("ones_as", X, dtypes=[np.int16]), np.ones_like(X, np.int16))
    assert_same(*flatrun.evaluate("matmul", X, X.T), X @ X.T)


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (lambda: flatrun.evaluate("absent", X), "absent"),
        (lambda: flatrun.evaluate("matmul", X, X), "cannot multiply"),
        (lambda: flatrun.evaluate("add", X, None), "input 1: "),
        (lambda: flatrun.evaluate("ones_as", X, dtypes=[complex]), "no dtype complex128"),
        (lambda: flatrun.evaluate("softmax", X, ints=[2**63]), "64 bits"),
    ],
)
def test_evaluate_refuses(action, cause):
    with pytest.raises(flatrun.Error, match=cause):
        action()


def test_supported_ops():
    ops = {(op.dialect, op.name): op for op in flatrun.supported_ops()}
    assert ("onnx", "onnx.Conv") in ops
    assert "mmul" in ops["samediff", "matmul"].aliases


def test_a_custom_op_has_attributes_and_several_inputs_and_results():
    def infer(node, types):
        return [types[0], (np.int64, [1])]

    def compute(node, inputs):
        assert (node.name, node.attributes["mode"].tolist()) == ("mine", ["fast"])
        return np.float32(node.attributes["scale"]) * inputs[0] + inputs[1], [inputs[0].size]

    nodes = [make_node("Op", ["x", "b"], ["y", "size"], "mine", domain="my", scale=0.5, mode="fast")]
    file = onnx_file(nodes, ["x"], ["y", "size"], {"b": np.float32(10)})
    results = flatrun.load(file, custom_ops=[flatrun.CustomOp("my.Op", infer, compute)]).run({"x": X})
    assert_same(results["y"], X / 2 + 10)
    assert_same(results["size"], [6])


def test_a_custom_op_has_samediff_arguments(samediff_files):
    seen = []
    op = flatrun.CustomOp("copy", first_type, lambda node, inputs: seen.append(node) or inputs)
    assert_same(flatrun.load("copy.fb", custom_ops=[op]).run({"x": X})["y"], X)
    assert [(node.ints, node.floats, node.bools, node.dtypes) for node in seen] == [([1, -2], [0.5], [True], ["i1"])]


def test_warming_up_makes_the_plan_that_a_later_run_uses():
    planned = []
    op = flatrun.CustomOp("my.Op", lambda node, types: planned.extend(types) or types, double)
    model = one_op("my.Op", declare("x", ["batch", 3]), custom_ops=[op])
    model.warm_up()
    model.warm_up({"x": X.shape})
    assert planned == [(np.float32, (1, 3)), (np.float32, (2, 3))]
    assert_same(model.run({"x": X})["y"], 2 * X)
    assert len(planned) == 2


def test_a_custom_op_may_keep_and_change_its_inputs():
    kept, x = [], X.copy()

    def compute(node, inputs):
        inputs[0] += 1
        kept.append(inputs[0])
        return inputs

    y = with_custom_op(compute).run({"x": x})["y"]
    assert_same(x, X)
    x[:] = y[:] = 0
    assert_same(kept[0], X + 1)


def test_a_custom_op_may_run_a_model_on_many_threads():
    inner = with_custom_op(double)
    outer = with_custom_op(lambda node, inputs: [inner.run({"x": inputs[0]})["y"] + 1])
    with ThreadPoolExecutor(8) as pool:
        found = pool.map(lambda size: outer.run({"x": np.ones(size % 20)})["y"].sum(), range(400))
    assert list(found) == [3 * (size % 20) for size in range(400)]


@pytest.mark.parametrize("where", ["infer", "compute"])
@pytest.mark.parametrize(
    ("cause", "kind"), [(ValueError("why"), flatrun.InvalidArgumentError), (KeyError("why"), flatrun.InternalError)]
)
def test_an_exception_becomes_the_cause(where, cause, kind):
    model = with_custom_op(**{"compute": double, where: raising(cause)})
    with pytest.raises(kind, match=r"my\.Op.*Error\('why'\)") as caught:
        model.run({"x": X})
    assert caught.value.__cause__ is cause
    with pytest.raises(flatrun.InvalidArgumentError, match="missing input") as later:
        model.run({})
    assert later.value.__cause__ is None


def test_an_interrupt_stays_one():
    with pytest.raises(KeyboardInterrupt):
        with_custom_op(raising(KeyboardInterrupt)).run({"x": X})


@pytest.mark.parametrize(
    ("types", "results", "cause"),
    [
        (None, [X], "infer must return a list"),
        (flatrun.TensorType(X.dtype, X.shape), [X], "infer must return a list"),
        ([], [], "has 0 results"),
        ([(complex, X.shape)], [X], "no dtype complex128"),
        ([(X.dtype, [-1])], [X], "negative"),
        ([(X.dtype, [2**62, 2**62])], [X], "too"),
        ([(str, X.shape)], [X], "strings"),
        ([(X.dtype, X.shape)], X, "compute must return a list"),
        ([(X.dtype, X.shape)], [X, X], "returned 2 results, and infer 1"),
        ([(X.dtype, X.shape)], [X.T], r"returned float32\[3, 2\] as result 0, and infer float32\[2, 3\]"),
        ([(X.dtype, X.shape)], [X.astype(float)], "returned float64"),
        ([(X.dtype, X.shape)], [None], "result 0: .*NoneType"),
    ],
)
def test_a_wrong_answer_is_refused(types, results, cause):
    with pytest.raises(flatrun.Error, match=cause):
        with_custom_op(lambda node, inputs: results, lambda node, inputs: types).run({"x": X})


def test_a_model_is_collected_though_its_op_refers_to_it():
    class Service:
        def __init__(self):
            self.model = with_custom_op(self.compute)

        def compute(self, node, inputs):
            return inputs

    service = Service()
    gc.collect()
    assert_same(service.model.run({"x": X})["y"], X)
    model = weakref.ref(service.model)
    del service
    gc.collect()
    assert model() is None
    assert not any(type(value) is Service for value in gc.get_objects())


def test_custom_ops_are_pickled_with_the_model():
    assert_same(pickle.loads(pickle.dumps(with_custom_op(double))).run({"x": X})["y"], 2 * X)
