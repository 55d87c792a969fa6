from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, helper
from onnx.helper import make_node

from tests.harness.program import assert_same, declare, failure, feed, make_model, output, run, save

VALUES = np.float32([1, 2, 3])


def holding(tensor, path="model.onnx"):
    """A model whose output `y` is this tensor."""
    tensor.name = "w"
    return save(make_model([make_node("Identity", ["w"], ["y"])], [], ["y"], {"w": tensor}), path)


def negation(opset=21):
    return make_model([make_node("Neg", ["x"], ["y"])], [declare("x", ["batch", None, 2])], ["y"], opset=opset)


@pytest.mark.parametrize("dtype", ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"])
def test_typed_data_fields(dtype):
    value = np.array([[-1, 0, 100], [2, -128, 5]]).astype(dtype)
    tensor = helper.make_tensor("", helper.np_dtype_to_tensor_dtype(value.dtype), value.shape, value)
    assert not tensor.raw_data
    assert_same(run(holding(tensor), {})["y"], value)


def test_bfloat16_is_saved_as_float32_and_strings_as_bytes():
    assert_same(run(holding(helper.make_tensor("", TensorProto.BFLOAT16, [3], VALUES)), {})["y"], VALUES)
    assert_same(run(holding(helper.make_tensor("", TensorProto.STRING, [2], [b"a", b"bc"])), {})["y"], [b"a", b"bc"])


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"dims": [3], "float_data": [1, 2]}, "float32[3] needs 3 values, found 2"),
        ({"dims": [3], "raw_data": bytes(11)}, "float32[3] needs 12 bytes of data, found 11"),
        ({"dims": [-1]}, "negative dimension"),
        ({"dims": [2**40, 2**40]}, "too large"),
        ({"data_type": TensorProto.COMPLEX64}, "element type 14 is not supported: it is complex64"),
        ({"data_type": TensorProto.INT4, "dims": [5], "raw_data": bytes(2)}, "int4[5]: uint8[3] needs 3 bytes"),
    ],
)
def test_a_bad_tensor_is_named(fields, cause):
    message = failure("inspect", holding(TensorProto(**{"data_type": TensorProto.FLOAT, **fields})))
    assert "tensor 'w'" in message
    assert cause in message


def test_dynamic_axes_take_any_extent_and_fixed_ones_do_not():
    model = save(negation())
    for shape in (3, 5, 2), (0, 1, 2):
        assert_same(run(model, {"x": np.ones(shape)})["y"], -np.ones(shape, np.float32))
    assert "found [1, 1, 3]" in failure("run", model, *feed({"x": np.ones((1, 1, 3))}))


def test_nodes_may_come_in_any_order():
    nodes = [make_node("Mul", ["a", "x"], ["y"]), make_node("Neg", ["x"], ["a"])]
    assert_same(run(save(make_model(nodes, [declare("x", [3])], ["y"])), {"x": VALUES})["y"], -VALUES * VALUES)


def test_an_initializer_listed_as_an_input_is_a_default():
    model = save(make_model([make_node("Neg", ["w"], ["y"])], [declare("w", [3])], ["y"], {"w": VALUES}))
    assert_same(run(model, {})["y"], -VALUES)
    assert_same(run(model, {"w": 2 * VALUES})["y"], -2 * VALUES)


def test_only_an_inputs_stated_shape_binds():
    model = make_model([make_node("Neg", ["x"], ["a"]), make_node("Neg", ["a"], ["y"])], [declare("x", ["n"])], ["y"])
    model.graph.value_info.append(declare("a", [7, 7]))
    model.graph.output[0].CopyFrom(declare("y", [1]))
    assert_same(run(save(model), {"x": VALUES})["y"], VALUES)


def test_an_input_or_a_constant_may_be_an_output():
    results = run(save(make_model([], [declare("x", [3])], ["x", "w"], {"w": -VALUES})), {"x": VALUES})
    assert_same(results["x"], VALUES)
    assert_same(results["w"], -VALUES)


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ([make_node("Neg", ["ghost"], ["y"])], "nothing defines the tensor 'ghost'"),
        ([make_node("Neg", ["x"], ["y"])] * 2, "two tensors are named 'y'"),
        ([make_node("Neg", ["a"], ["y"]), make_node("Neg", ["y"], ["a"])], "cycle"),
        ([make_node("Neg", ["x"], ["y"], domain="acme")], "does not import the operator set 'acme'"),
    ],
)
def test_a_malformed_graph(nodes, cause):
    assert cause in failure("run", save(make_model(nodes, [declare("x", [3])], ["y"])), *feed({"x": VALUES}))


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        (make_node("QuickGelu", ["x"], ["y"], domain="com.microsoft", alpha=0.0), VALUES / 2),
        (
            make_node("LabelEncoder", ["x"], ["y"], domain="ai.onnx.ml", keys_floats=[2.0], values_int64s=[7]),
            np.int64([-1, 7, -1]),
        ),
    ],
)
def test_a_known_domain_need_not_be_imported(node, expected):
    output("convert", save(make_model([node], [declare("x", [3])], ["y"])), "out.fb")
    for model in "model.onnx", "out.fb":
        assert_same(run(model, {"x": VALUES})["y"], expected)


def test_an_opset_that_is_too_new():
    assert "opset 99 is not supported; flatrun reads opsets up to" in failure("inspect", save(negation(99)))


def test_every_truncation_is_refused():
    whole = negation().SerializeToString()
    for size in range(1, len(whole)):
        Path("cut.onnx").write_bytes(whole[:size])
        assert "truncated or corrupt ONNX model" in failure("inspect", "cut.onnx")


def test_a_node_without_results_gains_none_when_converted():
    nodes = [make_node("Neg", ["x"], []), make_node("Neg", ["x"], ["y"])]
    output("convert", save(make_model(nodes, [declare("x", [3])], []), "model.onnx"), "model.fb")
    assert "outputs:\n  y\nparameters" in output("inspect", "model.fb")
