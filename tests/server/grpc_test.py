"""SameDiff's GraphInferenceServer, through grpcio."""

from pathlib import Path

import grpc
import numpy as np
import pytest
from grpc import StatusCode

from tests.harness.program import assert_same
from tests.server import flat, models
from tests.server.server import TOKEN, data_of, request

AUTHORIZED = [("authorization", f"Bearer {TOKEN}")]
X = np.float32([[1, 2], [3, 4]])


def network(graph_id=1, w=2, mode=flat.IMPLICIT, outputs=()):
    """The ids are 1 for x, 2 for label, 3 for w, and so on."""
    ops = ["multiply x w > out", "add out w > shifted", "subtract out label > loss"]
    return flat.graph(graph_id, {"x": np.float32, "label": np.float32}, {"w": np.float32(w)}, ops, outputs, mode)


def change(server, method, message, package="nd4j.graph"):
    assert flat.read_status(server.method(method, package)(message, metadata=AUTHORIZED)) == 0


def infer(server, *arguments, package="nd4j.graph", **named):
    return flat.read_results(server.method("InferenceRequest", package)(flat.inference_request(*arguments, **named)))


def assert_refused(server, method, message, code, words, metadata=AUTHORIZED):
    with pytest.raises(grpc.RpcError) as caught:
        server.method(method)(message, metadata=metadata)
    assert (caught.value.code(), words in caught.value.details()) == (code, True), caught.value.details()


@pytest.fixture
def server(serve):
    server = serve("--expose", "w", token=TOKEN, with_grpc=True)
    change(server, "RegisterGraph", network())
    return server


def test_each_package_has_the_four_methods(server):
    for package in ["nd4j.graph", "org.nd4j.graph", "sd.graph", "graph"]:
        change(server, "RegisterGraph", network(-(2**40)), package)
        assert_same(infer(server, -(2**40), x=X, package=package)["shifted"], 2 * X + 2)
        change(server, "ReplaceGraph", network(-(2**40), w=3), package)
        assert_same(infer(server, -(2**40), x=X, package=package)["shifted"], 3 * X + 3)
        change(server, "ForgetGraph", flat.drop_request(-(2**40)), package)
    assert_refused(server, "InferenceRequest", flat.inference_request(-(2**40), x=X), StatusCode.NOT_FOUND, "no model")
    assert_refused(server, "Train", b"", StatusCode.UNIMPLEMENTED, "")
    assert server.metric("requests_total", protocol="grpc") == 1  # the forgotten graph's are gone


def test_a_variable_is_found_by_name_or_else_by_id(server):
    message = flat.inference_request(1, flat.variable(X, key=(1, 0)), flat.variable(np.float32(10), "w", (2, 0)))
    response = server.method("InferenceRequest")(message)
    assert_same(flat.read_results(response)["shifted"], 10 * X + 10)
    assert (flat.View(response).number(0, np.int64), flat.read_keys(response)) == (1, {"shifted": (5, 0)})
    assert_same(infer(server, 1, x=X)["shifted"], 2 * X + 2)  # the constant was replaced for that request only


def test_the_output_mode_chooses_the_results(server):
    for mode, names in {
        flat.IMPLICIT: {"shifted", "loss"},
        flat.OPTIMIZED: {"shifted", "loss"},
        flat.EXPLICIT_AND_IMPLICIT: {"shifted", "loss"},
        flat.VARIABLE_SPACE: {"w", "out", "shifted", "loss"},
    }.items():
        assert set(infer(server, 1, x=X, label=X, mode=mode)) == names
        change(server, "RegisterGraph", network(10 + mode, mode=mode))
        assert set(infer(server, 10 + mode, x=X, label=X)) == names
        assert set(infer(server, 10 + mode, x=X)) == names - {"loss"}
        change(server, "ReplaceGraph", network(10 + mode, mode=mode, outputs=["out"]))
        assert set(infer(server, 10 + mode, x=X, label=X)) == {"out"} | (names & {"w"})
    assert_refused(server, "InferenceRequest", flat.inference_request(1), StatusCode.INVALID_ARGUMENT, "'x'")
    change(server, "ReplaceGraph", network(mode=flat.EXPLICIT))
    assert_refused(server, "InferenceRequest", flat.inference_request(1, x=X), StatusCode.INTERNAL, "no results")


def test_every_tensor_means_those_outside_loops_and_branches(serve):
    ops = [
        "switch x flag > no yes",
        "add yes yes > twice",
        "add no no > unused",
        "merge no twice > either",
        "add either x > y",
    ]
    Path("branch.fb").write_bytes(flat.graph(4, {"x": np.float32, "flag": np.bool_}, {}, ops, mode=flat.VARIABLE_SPACE))
    server = serve(models.counter(), "branch.fb", with_grpc=True)
    counted = infer(server, models.COUNTER_ID, limit=np.int64(5), mode=flat.VARIABLE_SPACE)
    assert counted == {"count": 5}
    assert infer(server, 4, x=np.float32(3), flag=True) == {"either": 6, "y": 9}


def test_both_protocols_see_the_same_models(serve):
    Path("first.fb").write_bytes(network(0))
    Path("second.fb").write_bytes(network(0, w=3))
    server = serve("first.fb", "second.fb", "5=second.fb", f"6={models.echo()}", token=TOKEN, with_grpc=True)
    assert_same(infer(server, 0, x=X)["shifted"], 2 * X + 2)
    assert_same(infer(server, 5, x=X)["shifted"], 3 * X + 3)
    for dtype in flat.DTYPES:
        for x in [X, np.arange(20_000) % 3, np.array(1), X[:0]]:
            assert_same(infer(server, 6, x=x.astype(dtype))["y"], x.astype(dtype))
    change(server, "ReplaceGraph", network(0, w=4))
    change(server, "RegisterGraph", network(7, w=5))
    asked = request(x=1.0) | {"outputs": [{"name": "shifted"}]}
    assert [data_of(server.infer(name, asked)) for name in ["first", "second", "7"]] == [8, 6, 10]


def test_changes_need_the_token(serve, server):
    locked = serve(models.counter(), with_grpc=True)
    for method, message in {
        "RegisterGraph": network(2),
        "ReplaceGraph": network(),
        "ForgetGraph": flat.drop_request(1),
    }.items():
        assert_refused(locked, method, message, StatusCode.PERMISSION_DENIED, "--token-file")
        for wrong in [[], [("authorization", "Bearer guess")]]:
            assert_refused(server, method, message, StatusCode.UNAUTHENTICATED, "token", wrong)


def test_bad_changes_keep_the_graph(server):
    unsupported = flat.graph(1, {"x": np.float32}, {}, ["unheard x > y"])
    assert_refused(server, "RegisterGraph", network(w=3), StatusCode.ALREADY_EXISTS, "'1'")
    assert_refused(server, "ReplaceGraph", network(2), StatusCode.NOT_FOUND, "'2'")
    assert_refused(server, "ReplaceGraph", network()[:100], StatusCode.INVALID_ARGUMENT, "not a FlatGraph")
    assert_refused(server, "ReplaceGraph", unsupported, StatusCode.INVALID_ARGUMENT, "unsupported op")
    assert_refused(server, "ForgetGraph", flat.drop_request(2), StatusCode.NOT_FOUND, "'2'")
    assert_refused(server, "ForgetGraph", b"", StatusCode.INVALID_ARGUMENT, "not a FlatDropRequest")
    assert_same(infer(server, 1, x=X)["shifted"], 2 * X + 2)


def test_bad_requests(server):
    x, large = flat.variable(X, "x"), flat.variable(np.zeros(50_000))
    for variables, words in [
        ([x, x], "given twice"),
        ([x | {1: b"\xff\n" * 20_000}], "no input named '\ufffd\n"),
        ([flat.variable(X)], "neither a name nor an id"),
        ([flat.variable(X, key=(1, 1))], "no input has id (1, 1)"),
        ([x | {4: None}], "variable 'x': it has no array"),
        ([x | {4: x[4] | {1: np.uint8([0])}}], "needs 16 bytes"),
        ([x | {4: x[4] | {2: np.int8(99)}}], "99"),
        ([x, flat.variable(np.float32([1, 2, 3]), "w")], "[3]"),
        ([large | {1: name} for name in "abcdefgh"], "overlap"),
    ]:
        assert_refused(
            server, "InferenceRequest", flat.inference_request(1, *variables), StatusCode.INVALID_ARGUMENT, words
        )
    for message in [b"", b"\xff" * 64]:
        assert_refused(server, "InferenceRequest", message, StatusCode.INVALID_ARGUMENT, "not a FlatInferenceRequest")


def test_no_damaged_message_is_fatal(server):
    whole = flat.inference_request(1, x=X, mode=flat.EXPLICIT_AND_IMPLICIT)
    codes = set()
    for at in range(len(whole)):
        for damaged in [whole[:at], whole[:at] + b"\xfe" + whole[at + 1 :]]:
            codes.add(server.method("InferenceRequest").future(damaged).code())
    assert codes == {StatusCode.OK, StatusCode.INVALID_ARGUMENT, StatusCode.NOT_FOUND}


def test_the_size_limit(serve):
    server = serve(f"1={models.echo()}", "--max-request-size", "1K", with_grpc=True)
    message = flat.inference_request(1, x=np.zeros(200))
    assert_refused(server, "InferenceRequest", message, StatusCode.RESOURCE_EXHAUSTED, "1024")
