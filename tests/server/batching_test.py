"""With a delay of an hour, a batch runs exactly when it is full."""

from contextlib import closing

import numpy as np
import pytest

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
    for runs in range(3):  # the first is a trial
        assert list(map(data_of, together(server, "echo", *parts))) == [part.tolist() for part in parts]
        assert shared_runs(server) == runs


def test_a_batch_that_does_not_fill_runs_after_the_delay(serve):
    server = serve(models.echo(), "--max-batch", 4, "--batch-delay", 0.01)
    assert data_of(server.infer("echo", request(x=X[:1]))) == X[:1].tolist()


def test_without_a_delay_only_waiting_requests_are_joined(serve):
    server = serve(models.echo(), models.counter(), "--max-batch", 4, "--workers", 1)
    for runs in range(2):
        with closing(server.submit("counter", request(limit=models.FOREVER))):
            server.wait_for(running=1, queued=0)
            waiting = [server.submit("echo", request(x=[value])) for value in range(3)]
            server.wait_for(running=1, queued=3)
        assert [data_of(receive(each)) for each in waiting] == [[0], [1], [2]]
        assert shared_runs(server) == runs


def test_only_requests_that_agree_are_joined(serve):
    server = serve(models.echo(), f"other={models.echo()}", *BATCHES_OF_4)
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
    server = serve(models.one_op("Gather", ["table", "x"], {"table": np.int64([10, 11, 12])}), *BATCHES_OF_4)
    for _ in range(2):  # before the trial, and after it
        good, bad, other = together(server, "op", [0, 1], [7], [2])
        assert (data_of(good), bad[0], data_of(other)) == ([10, 11], 400, [12])
        assert list(map(data_of, together(server, "op", [0, 1], [2, 2]))) == [[10, 11], [12, 12]]
    assert shared_runs(server) == 1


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
    assert server.log().count("answers a batch differently") == 1
