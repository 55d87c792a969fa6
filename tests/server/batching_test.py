"""With a delay of an hour, a batch runs exactly when it is full."""

from contextlib import closing

import numpy as np
import pytest
from onnx.helper import make_node

from tests.harness.program import declare, make_model, save
from tests.server import models
from tests.server.server import data_of, receive, request

BATCHES_OF_4 = "--max-batch", 4, "--batch-delay", 3600, "--workers", 2
X = np.float32([[1, 2, 3, 4], [8, 7, 6, 5], [0, 9, 0, 9], [3, 1, 4, 1]])


def together(server, model, *arrays):
    """The answers to requests that are in flight at once."""
    return [receive(each) for each in [server.submit(model, request(x=x)) for x in arrays]]


def shared_runs(server):
    return server.metric("batch_size_count") - server.metric("batch_size_bucket", le="1")


@pytest.mark.parametrize("x", [X, np.array(["a", "bb", "", "d"]).astype(object), np.zeros((4, 0), np.int8)])
def test_requests_share_a_run_and_get_their_own_rows(serve, x):
    server = serve(models.echo(), *BATCHES_OF_4)
    parts = [x[:1], x[1:3], x[3:]]
    for runs in [1, 2]:
        assert list(map(data_of, together(server, "echo", *parts))) == [part.tolist() for part in parts]
        assert shared_runs(server) == runs


def test_a_batch_that_does_not_fill_runs_after_the_delay(serve):
    server = serve(models.echo(), "--max-batch", 4, "--batch-delay", 0.01)
    assert data_of(server.infer("echo", request(x=X[:1]))) == X[:1].tolist()


def test_without_a_delay_only_waiting_requests_are_joined(serve):
    server = serve(models.echo(), models.counter(), "--max-batch", 4, "--workers", 1)
    for runs in [1, 2]:
        with closing(server.submit("counter", request(limit=models.FOREVER))):
            server.wait_for(running=1, queued=0)
            waiting = [server.submit("echo", request(x=[value])) for value in range(3)]
            server.wait_for(running=1, queued=3)
        assert [data_of(receive(each)) for each in waiting] == [[0], [1], [2]]
        assert shared_runs(server) == runs


def test_only_requests_that_agree_are_joined(serve):
    server = serve(models.echo(), f"other={models.echo()}", "--expose", "x", *BATCHES_OF_4)
    requests = [
        ("echo", request(x=X[:2])),
        ("other", request(x=X[:2])),
        ("echo", request(x=X[:2, :3])),
        ("echo", request(x=np.float64(X[:2]))),
        ("echo", request(x=X[:2]) | {"outputs": [{"name": "x"}]}),
        ("echo", request(x=X[:3])),
    ]
    waiting = [server.submit(*each) for each in requests]
    server.wait_for(running=0, queued=len(requests))
    for alone in [np.float32(1), X[:0], np.tile(X, (2, 1))]:
        assert data_of(server.infer("echo", request(x=alone))) == alone.tolist()
    assert server.metric("queued_requests") == len(requests)
    server.process.terminate()  # draining does not wait for the delay
    assert [data_of(receive(each)) for each in waiting] == [body["inputs"][0]["data"] for _, body in requests]
    assert server.process.wait() == 0


def test_a_bad_request_harms_no_other_in_its_batch(serve):
    nodes, table = [make_node("Gather", ["table", "x"], ["y"])], {"table": np.int64([10, 11, 12])}
    server = serve(save(make_model(nodes, [declare("x", ["batch"], np.int64)], ["y"], table), "op.onnx"), *BATCHES_OF_4)
    for _ in range(2):
        good, bad, other = together(server, "op", [0, 1], [7], [2])
        assert (data_of(good), bad[0], data_of(other)) == ([10, 11], 400, [12])
        assert list(map(data_of, together(server, "op", [0, 1], [2, 2]))) == [[10, 11], [12, 12]]
    assert shared_runs(server) == 2


@pytest.mark.parametrize(
    ("op", "attributes", "formula"),
    [
        ("ReduceMax", {"axes": [0], "keepdims": 0}, lambda x: x.max(0)),  # 4 columns, as the batch has 4 rows
        ("ReduceMax", {"keepdims": 0}, np.max),
        ("Transpose", {}, np.transpose),
        ("Softmax", {"axis": 0}, lambda x: np.exp(x) / np.exp(x).sum(0)),
    ],
)
def test_a_model_that_mixes_rows_is_not_batched(serve, op, attributes, formula):
    server = serve(models.one_op(op, **attributes), *BATCHES_OF_4)
    for _ in range(2):
        for answer, x in zip(together(server, "op", X[:2], X[2:]), [X[:2], X[2:]], strict=True):
            np.testing.assert_allclose(data_of(answer), formula(x), atol=1e-6)
    assert shared_runs(server) == 0
    assert server.log().count("runs requests alone") == 1
    assert server.infer("op", request(x=X[:2]))[0] == 200  # it has stopped waiting for others


def network(nodes, constants=None, opset=17):
    model = make_model(nodes, [declare("x", ["batch", 4])], ["y"], constants, opset)
    model.opset_import.add(domain="ai.onnx.ml", version=3)
    return save(model, "net.onnx")


def quantised_dynamically():
    nodes = [
        make_node("DynamicQuantizeLinear", ["x"], ["q", "scale", "zero"]),
        make_node("MatMulInteger", ["q", "w", "zero"], ["sums"]),
        make_node("Cast", ["sums"], ["floats"], to=1),
        make_node("Mul", ["floats", "scale"], ["y"]),
    ]
    return network(nodes, {"w": np.eye(4, dtype=np.int8)})


def quantised_statically():
    nodes = [
        make_node("QuantizeLinear", ["x", "scale"], ["q"]),
        make_node("DequantizeLinear", ["q", "scale"], ["rounded"]),
        make_node("DequantizeLinear", ["w", "scale"], ["weights"]),
        make_node("Gemm", ["rounded", "weights"], ["y"], transB=1),
    ]
    return network(nodes, {"w": np.eye(4, dtype=np.int8), "scale": np.float32(0.5)})


def batch_statistics():
    nodes = [make_node("BatchNormalization", ["x", *["ones"] * 4], ["y", "mean", "variance"], training_mode=1)]
    return network(nodes, {"ones": np.ones(4, np.float32)})


def on_reshaped(shape, nodes, **constants):
    """The nodes lead from "in" to "out"."""
    around = [make_node("Reshape", ["x", "shape"], ["in"]), *nodes, make_node("Flatten", ["out"], ["y"])]
    return network(around, {"shape": np.int64(shape), **constants})


def convolutional():
    nodes = [
        make_node("Conv", ["in", "w"], ["maps"], pads=[1] * 4),
        make_node("ConvTranspose", ["maps", "w"], ["spread"], strides=[2, 2]),
        make_node("MaxPool", ["spread"], ["out"], kernel_shape=[2, 2]),
    ]
    return on_reshaped([-1, 1, 2, 2], nodes, w=X.reshape(4, 1, 2, 2))


def recurrent():
    nodes = [
        make_node("Transpose", ["in"], ["steps"], perm=[1, 0, 2]),
        make_node("LSTM", ["steps", "w", "w"], ["all"], hidden_size=2, direction="bidirectional"),
        make_node("Transpose", ["all"], ["out"], perm=[2, 0, 1, 3]),
    ]
    return on_reshaped([-1, 2, 2], nodes, w=np.tile(X, 2).reshape(2, 8, 2) / 20)


def trees():
    lists = {
        "nodes": {"treeids": [0] * 3, "nodeids": [0, 1, 2], "featureids": [0] * 3, "values": [2.5, 0.0, 0.0]}
        | {"modes": ["BRANCH_LEQ", "LEAF", "LEAF"], "truenodeids": [1, 0, 0], "falsenodeids": [2, 0, 0]},
        "target": {"treeids": [0, 0], "nodeids": [1, 2], "ids": [0, 0], "weights": [10.0, 20.0]},
    }
    attributes = {f"{kind}_{name}": values for kind, named in lists.items() for name, values in named.items()}
    return network([make_node("TreeEnsembleRegressor", ["x"], ["y"], domain="ai.onnx.ml", n_targets=1, **attributes)])


@pytest.mark.parametrize(
    "write", [quantised_statically, convolutional, recurrent, trees, quantised_dynamically, batch_statistics]
)
def test_a_neighbour_changes_no_answer(serve, write):
    server, alone = serve(write(), *BATCHES_OF_4), serve("net.onnx")
    for parts in [[X[:2], X[:2]], [X[:2], X[2:] * 1e6]]:  # equal requests would hide a mix
        for answer, x in zip(together(server, "net", *parts), parts, strict=True):
            np.testing.assert_allclose(data_of(answer), data_of(alone.infer("net", request(x=x))), 1e-5, 1e-6)
    assert shared_runs(server) == (0 if write in [quantised_dynamically, batch_statistics] else 2)


def test_one_request_cannot_look_up_another_s_rows(serve):
    server = serve(models.lookup(), *BATCHES_OF_4)
    waiting = [server.submit("lookup", request(x=x, index=[0, 1])) for x in [X[0, :2], X[1, :2]]]
    assert [data_of(receive(each)) for each in waiting] == [[1, 2], [8, 7]]
    assert shared_runs(server) == 0
