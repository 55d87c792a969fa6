"""The command `quantize`: what it makes of models."""

import json
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.helper import make_node

from tests.harness.program import assert_same, declare, failure, feed, make_model, output, run, save

# The relative error of one product with normally distributed weights.
ERRORS = {"fp16": 1e-3, "int8": 0.02, "int4": 0.1}


def normal(*shape, seed=0, dtype=np.float32):
    return np.random.default_rng(seed).normal(0, 1, shape).astype(dtype)


def distance(found, expected):
    expected = np.float64(expected)
    assert found.shape == expected.shape
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def quantize(source, to, data=None):
    """Writes out.fb, and returns the report."""
    return output("quantize", source, "out.fb", "--to", to, *(feed(data) if data else []))


def product(weights, batch="batch"):
    inputs = [declare("x", [batch, len(weights)], weights.dtype)]
    return save(make_model([make_node("MatMul", ["x", "w"], ["y"])], inputs, ["y"], {"w": weights}))


def ops_of(path):
    return [node["op"] for node in json.loads(output("inspect", path, "--json"))["nodes"]]


@pytest.mark.parametrize(("to", "bits"), [("fp16", 16), ("int8", 8), ("int4", 5)])
@pytest.mark.parametrize("with_data", [False, True])
def test_a_product_gets_smaller_and_stays_close(to, bits, with_data):
    weights, x = normal(160, 131), normal(5, 160, seed=1)
    report = quantize(product(weights), to, {"x": normal(400, 160, seed=2)} if with_data else None)
    assert Path("out.fb").stat().st_size < weights.size * bits / 8 + 2000
    for flags in [], ["--no-optimize"]:
        assert 0 < distance(run("out.fb", {"x": x}, *flags)["y"], x @ weights) < ERRORS[to]
    assert "size " in report
    assert "speed " in report
    assert ("y: " if with_data else "not measured") in report


def test_the_reported_error_is_that_of_the_file():
    weights, x = normal(64, 64), normal(50, 64, seed=1)
    percent = float(quantize(product(weights), "int4", {"x": x}).split("y: ")[1].split("%")[0])
    assert percent == pytest.approx(100 * distance(run("out.fb", {"x": x})["y"], x @ weights), rel=0.01)


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
@pytest.mark.parametrize("to", ["int8", "int4"])
def test_other_floats_keep_their_dtype(to, dtype):
    weights, x = normal(77, 70, dtype=dtype), normal(3, 77, seed=1, dtype=dtype)
    quantize(product(weights), to)
    y = run("out.fb", {"x": x})["y"]
    assert y.dtype == dtype
    assert distance(y, np.float64(x) @ weights) < ERRORS[to]


@pytest.mark.parametrize(("to", "step"), [("int8", "integer_product"), ("int4", "block_product")])
def test_a_float16_model_gets_integer_products(to, step):
    quantize(product(normal(64, 64, dtype=np.float16)), to, {"x": normal(8, 64, seed=1)})
    assert step in output("inspect", "out.fb", "--optimized")


def test_data_lets_four_bits_make_up_for_their_errors():
    """The inputs lie near a subspace, as activations do."""
    weights = normal(128, 64)
    x = normal(600, 16, seed=1) @ normal(16, 128, seed=2) + 0.1 * normal(600, 128, seed=3)
    errors = []
    for data in None, {"x": x[:500]}:
        quantize(product(weights), "int4", data)
        errors.append(distance(run("out.fb", {"x": x[500:]})["y"], x[500:] @ weights))
    assert errors[1] < errors[0] / 3


def test_outliers_get_activations_a_scale_for_each_block():
    weights, x = normal(256, 64), normal(40, 256, seed=1)
    assert "activations calibrated" in quantize(product(weights), "int8", {"x": x})
    x[0, 0] = 3000
    assert "activations in blocks" in quantize("model.onnx", "int8", {"x": x})
    assert distance(run("out.fb", {"x": x[1:]})["y"], x[1:] @ weights) < ERRORS["int8"]


def test_a_calibrated_network_is_rounded_only_between_fused_layers(network):
    images = normal(6, 3, 32, 32)
    report = quantize(network, "int8", {"image": images})
    assert "int8, int8 activations calibrated (4 tensors, 100.0%)" in report
    nodes = json.loads(output("inspect", "out.fb", "--json"))["nodes"]
    rounded = {node["inputs"][0] for node in nodes if node["op"] == "flatrun.RoundToBytes"}
    assert rounded == {"image", "b", "c", "e", "f", "g"}
    assert distance(run("out.fb", {"image": images})["logits"], run(network, {"image": images})["logits"]) < 0.03


def test_a_batch_norm_stays_close_whatever_the_sizes_of_the_filters():
    sizes = np.logspace(-2, 2, 16, dtype=np.float32)
    weights = {"w": normal(16, 8, 3, 3) * sizes[:, None, None, None], "variance": sizes**2, "one": np.ones(16, "f")}
    nodes = [
        make_node("Conv", ["x", "w"], ["raw"]),
        make_node("BatchNormalization", ["raw", "one", "one", "one", "variance"], ["normed"]),
        make_node("Relu", ["normed"], ["y"]),
    ]
    source = save(make_model(nodes, [declare("x", ["n", 8, 6, 6])], ["y"], weights))
    inputs = {"x": normal(4, 8, 6, 6, seed=1)}
    assert "calibrated" in quantize(source, "int8", inputs)
    assert ops_of("out.fb").count("flatrun.RoundToBytes") == 1
    assert distance(run("out.fb", inputs)["y"], run(source, inputs)["y"]) < ERRORS["int8"]


@pytest.mark.parametrize(("to", "bits"), [("fp16", 16), ("int8", 8), ("int4", 5)])
@pytest.mark.parametrize("tie", ["copy", "node", "attribute"])
def test_a_tied_table_is_stored_once(to, bits, tie):
    table = normal(500, 64)
    head = {
        "copy": [make_node("MatMul", ["h", "head"], ["y"])],
        "node": [make_node("Transpose", ["table"], ["head"]), make_node("MatMul", ["h", "head"], ["y"])],
        "attribute": [make_node("Gemm", ["h", "table"], ["y"], transB=1)],
    }[tie]
    weights = {"table": table} | ({"head": table.T.copy()} if tie == "copy" else {})
    nodes = [make_node("Gather", ["table", "ids"], ["h"]), *head]
    quantize(save(make_model(nodes, [declare("ids", [3], np.int64)], ["y"], weights)), to)
    assert Path("out.fb").stat().st_size < table.size * bits / 8 + 3500
    ids = np.int64([0, 499, 7])
    assert distance(run("out.fb", {"ids": ids})["y"], table[ids] @ table.T) < 1.5 * ERRORS[to]


@pytest.mark.parametrize("to", ["int8", "int4"])
def test_a_large_tied_table_stays_packed(to):
    """It has more blocks than the optimiser would broadcast a scale to."""
    nodes = [make_node("Gather", ["table", "ids"], ["h"]), make_node("Gemm", ["h", "table"], ["y"], transB=1)]
    quantize(save(make_model(nodes, [declare("ids", [1], np.int64)], ["y"], {"table": normal(33000, 64)})), to)
    steps = output("inspect", "out.fb", "--optimized")
    assert "block_product" in steps
    assert "dequantize_blocks" not in steps


@pytest.mark.parametrize("to", list(ERRORS))
@pytest.mark.parametrize("with_data", [False, True])
def test_weights_inside_loops_and_on_both_branches(to, with_data):
    def subgraph(nodes, inputs, outputs, weights=()):
        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        return helper.make_graph(nodes, "part", inputs, results, weights)

    a, b = normal(64, 64) / 8, normal(64, 64, seed=1) / 8
    yes = subgraph([make_node("MatMul", ["h", "a"], ["by_a"])], [], ["by_a"], [numpy_helper.from_array(a, "a")])
    constant = make_node("Constant", [], ["b"], value=numpy_helper.from_array(b))
    no = subgraph([constant, make_node("MatMul", ["h", "b"], ["by_b"])], [], ["by_b"])
    carried = [declare("i", [], np.int64), declare("going", [], np.bool_), declare("h", [2, 64])]
    body = subgraph([make_node("If", ["flag"], ["next"], then_branch=yes, else_branch=no)], carried, ["going", "next"])
    nodes = [make_node("Loop", ["two", "", "x"], ["y"], body=body)]
    source = save(
        make_model(nodes, [declare("x", [2, 64]), declare("flag", [], np.bool_)], ["y"], {"two": np.int64(2)})
    )
    x = normal(2, 64, seed=2)
    assert "float32" not in quantize(source, to, {"x": normal(200, 64), "flag": np.True_} if with_data else None)
    assert Path("out.fb").stat().st_size < Path(source).stat().st_size * 0.7
    for flag, weights in (True, a), (False, b):
        found = run("out.fb", {"x": x, "flag": np.bool_(flag)})["y"]
        assert 0 < distance(found, x @ weights @ weights) < 1.5 * ERRORS[to]


def test_weights_after_a_shape_that_depends_on_data():
    weights, x = normal(64, 64), normal(3, 64, seed=1)
    nodes = [make_node("Compress", ["x", "keep"], ["kept"], axis=0), make_node("MatMul", ["kept", "w"], ["y"])]
    inputs = [declare("x", [3, 64]), declare("keep", [3], np.bool_)]
    quantize(save(make_model(nodes, inputs, ["y"], {"w": weights})), "int8")
    assert distance(run("out.fb", {"x": x, "keep": np.bool_([1, 0, 1])})["y"], x[::2] @ weights) < ERRORS["int8"]


def test_a_recurrent_layer_and_a_transposed_convolution():
    weights = {"w": normal(1, 64, 8) / 4, "r": normal(1, 64, 16, seed=1) / 4, "up": normal(1, 8, 3, 3, seed=2)}
    nodes = [make_node("LSTM", ["x", "w", "r"], ["h"], hidden_size=16), make_node("ConvTranspose", ["h", "up"], ["y"])]
    source = save(make_model(nodes, [declare("x", [5, 2, 8])], ["y"], weights))
    assert "(3 tensors, 100.0%)" in quantize(source, "int8")
    inputs = {"x": normal(5, 2, 8, seed=3)}
    assert distance(run("out.fb", inputs)["y"], run(source, inputs)["y"]) < 0.03


@pytest.mark.parametrize(("to", "spoiler"), [("int8", np.nan), ("int4", np.inf), ("fp16", 1e5)])
def test_a_weight_that_does_not_fit_stays(to, spoiler):
    weights = {"fine": normal(64, 64), "spoilt": normal(64, 64, seed=1)}
    weights["spoilt"][3, 4] = spoiler
    nodes = [make_node("MatMul", ["x", name], [f"by_{name}"]) for name in weights]
    source = save(make_model(nodes, [declare("x", [1, 64])], ["by_fine", "by_spoilt"], weights))
    assert "float32 (1 tensor, 50.0%)" in quantize(source, to)
    inputs = {"x": normal(1, 64, seed=2)}
    assert_same(run("out.fb", inputs)["by_spoilt"], run(source, inputs)["by_spoilt"])


@pytest.mark.parametrize("to", ["int8", "int4"])
@pytest.mark.parametrize("factor", [1e-9, 1e9])
def test_weights_of_any_size_and_channels_of_zeros(to, factor):
    weights, x = normal(64, 64) * np.float32(factor), normal(4, 64, seed=1)
    weights[:, 5] = 0
    quantize(product(weights), to)
    y = run("out.fb", {"x": x})["y"]
    assert distance(y, x @ weights) < ERRORS[to]
    assert not y[:, 5].any()


def test_it_says_when_there_is_nothing_to_quantise(model):
    assert "there is nothing to quantise" in failure("quantize", model, "never.fb", "--to", "int8")
    quantize(product(normal(64, 64)), "int8")
    assert "it may be quantised already" in failure("quantize", "out.fb", "never.fb", "--to", "int4")
    halves = product(normal(64, 64, dtype=np.float16))
    assert "every weight is that narrow already" in failure("quantize", halves, "never.fb", "--to", "fp16")
    assert not Path("never.fb").exists()


def test_metadata_names_and_other_nodes_are_kept():
    nodes = [make_node("MatMul", ["x", "w"], ["w:q"]), make_node("Cast", ["w:q"], ["y"], to=TensorProto.DOUBLE)]
    source = make_model(nodes, [declare("x", [1, 64])], ["y"], {"w": normal(64, 64)})
    helper.set_model_props(source, {"labels": "cat,dog"})
    quantize(save(source), "int8")
    assert "cat,dog" in output("inspect", "out.fb")
    assert sorted(ops_of("out.fb")) == ["flatrun.RoundToBytes", "onnx.Cast", "onnx.DequantizeLinear", "onnx.MatMul"]
    assert distance(run("out.fb", {}, "--output", "w")["w"], normal(64, 64)) < 0.01


def test_the_file_does_not_depend_on_the_threads():
    source = product(normal(1100, 70))
    for threads in "1", "3":
        output("quantize", source, f"{threads}.fb", "--to", "int4", "--threads", threads)
    assert Path("1.fb").read_bytes() == Path("3.fb").read_bytes()
