"""Clients reach a model's inputs and outputs, and nothing else that the operator has not named."""

from pathlib import Path

import grpc
import numpy as np
import pytest
from onnx import helper
from onnx.helper import make_node

from tests.harness.program import declare, failure, make_model, output, save
from tests.server import flat, models
from tests.server.server import data_of, request

X = np.float32([[1, 2]])
MODES = [None, flat.IMPLICIT, flat.EXPLICIT, flat.EXPLICIT_AND_IMPLICIT, flat.VARIABLE_SPACE, flat.OPTIMIZED]


def ask(server, model, name, **inputs):
    return server.infer(model, request(**({"x": X} | inputs)) | {"outputs": [{"name": name}]})


def call(server, *arguments, **named):
    return flat.read_results(server.method("InferenceRequest")(flat.inference_request(*arguments, **named)))


def refusal(server, *arguments, **named):
    with pytest.raises(grpc.RpcError) as caught:
        call(server, *arguments, **named)
    return caught.value.code(), caught.value.details()


def leaky():
    """Lists its weight among both inputs and outputs, as some exporters do, and a tensor that follows from it."""
    nodes = [
        make_node("Neg", ["secret"], ["derived"]),
        make_node("Mul", ["x", "derived"], ["hidden"]),
        make_node("Neg", ["hidden"], ["y"]),
    ]
    inputs = [declare("x", ["batch", 2]), declare("secret", [2])]
    return save(make_model(nodes, inputs, ["y", "secret", "derived"], {"secret": np.float32([3, 5])}), "leaky.onnx")


def converted():
    output("convert", leaky(), "leaky.fb")
    return "leaky.fb"


@pytest.mark.parametrize("write", [leaky, converted])
def test_only_declared_outputs_that_depend_on_an_input_are_returned(serve, write):
    server = serve(f"1={write()}", with_grpc=True)
    described = server.get("/v2/models/1")[1]
    assert [each["name"] for each in described["inputs"] + described["outputs"]] == ["x", "y"]
    assert [each["name"] for each in server.infer("1", request(x=X))[1]["outputs"]] == ["y"]
    for mode in MODES:
        assert set(call(server, 1, x=X, mode=mode)) == {"y"}
    assert "secret, derived" in server.log()


def test_another_tensor_is_refused_just_as_a_name_that_does_not_exist(serve):
    server = serve(f"1={leaky()}", with_grpc=True)
    for name in ["secret", "derived", "hidden", "secre"]:
        no_input = f"the model has no input named '{name}' (its inputs: 'x')"
        assert ask(server, "1", name) == (400, {"error": f"the model has no output named '{name}' (its outputs: 'y')"})
        assert ask(server, "1", "y", **{name: X[0]}) == (400, {"error": no_input})
        assert refusal(server, 1, x=X, **{name: X[0]}) == (grpc.StatusCode.INVALID_ARGUMENT, no_input)


def test_a_model_of_weights_alone_answers_nothing(serve):
    server = serve("1=" + models.one_op("Neg", ["secret"], {"secret": X}), with_grpc=True)
    assert server.infer("1", request(x=X))[0] == 400
    assert "no results" in refusal(server, 1, x=X)[1]


def test_a_constant_that_an_input_chooses_is_a_result(serve):
    def branch(value):
        return helper.make_graph([make_node("Constant", [], ["c"], value_int=value)], "b", [], [declare("c", [], "i8")])

    server = serve(models.one_op("If", then_branch=branch(7), else_branch=branch(8)))
    assert [data_of(server.infer("op", request(x=flag))) for flag in [True, False]] == [7, 8]


def test_without_declared_outputs_the_results_that_depend_on_an_input_are_returned(serve):
    ops = [
        "tanh w > derived",
        "tanh derived > unread",
        "multiply x derived > hidden",
        "tanh hidden > y",
        "shape_of x > extents",
        "broadcast_to w extents > tiled",
        "tanh tiled > negated",
        "identity_n x w > same_x same_w",
    ]
    Path("1.fb").write_bytes(flat.graph(1, {"x": np.float32}, {"w": X[0]}, ops, mode=flat.VARIABLE_SPACE))
    server = serve("1.fb", with_grpc=True)
    allowed = {"hidden", "y", "extents", "same_x"}
    assert set(call(server, 1, x=X)) == allowed
    assert set(call(server, 1, x=X, mode=flat.IMPLICIT)) == {"y", "same_x"}
    assert {each["name"] for each in server.infer("1", request(x=X))[1]["outputs"]} == {"y", "same_x"}
    for name in [*allowed, "x", "w", "derived", "unread", "tiled", "negated", "same_w"]:
        assert ask(server, "1", name)[0] == (200 if name in allowed else 400), name
    for key in [(2, 0), (99, 0)]:  # w, and nothing
        assert refusal(server, 1, flat.variable(X[0], key=key), x=X)[1] == f"no input has id {key}"


@pytest.mark.parametrize("op", ["reshapeas", "reshape_as", "tile_to_shape", "mirror_pad", "split_v", "Switch"])
def test_a_weight_that_an_input_only_rearranges_is_withheld_under_each_name_of_the_op(serve, op):
    Path("1.fb").write_bytes(flat.graph(1, {"x": np.float32}, {"w": X[0]}, [f"{op} w x > moved", "multiply x w > y"]))
    server = serve("1.fb")
    assert [each["name"] for each in server.get("/v2/models/1")[1]["outputs"]] == ["y"]
    assert "no output named 'moved'" in ask(server, "1", "moved")[1]["error"]


def test_a_loop_returns_what_it_computes_and_not_a_weight_that_it_carries(serve):
    carried = ["enter w > w0", "merge w0 w3 > w1", "switch w1 go > w_done w2", "next_iteration w2 > w3"]
    ops = [*models.COUNTING, *carried, "exit w_done > w_after"]
    constants = {"zero": np.int64(0), "one": np.int64(1), "w": X}
    Path("loop.fb").write_bytes(flat.graph(1, {"limit": np.int64}, constants, ops))
    answer = serve("loop.fb").infer("loop", request(limit=np.int64(3)))[1]
    assert {each["name"]: each["data"] for each in answer["outputs"]} == {"count": [3]}


def test_the_operator_exposes_a_tensor_of_one_model_or_of_all(serve):
    server = serve(f"1={leaky()}", f"2={leaky()}", "--expose", "1=secret", "--expose", "hidden", with_grpc=True)
    assert data_of(ask(server, "1", "secret")) == [3, 5]
    assert data_of(ask(server, "1", "y", secret=np.float32([10, 10]))) == [[10, 20]]
    assert data_of(ask(server, "2", "hidden")) == [[-3, -10]]
    assert ask(server, "2", "secret")[0] == ask(server, "1", "derived")[0] == 400
    assert set(call(server, 1, x=X, mode=flat.VARIABLE_SPACE)) == {"y", "secret", "hidden"}
    assert "--expose 2=secret: no model has" in failure("serve", "leaky.onnx", "--expose", "2=secret")
