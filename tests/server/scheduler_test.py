"""The queue, deadlines, cancellation and draining. An endless loop holds the one worker until its client leaves."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import grpc
import numpy as np
import pytest

from tests.server import flat, models
from tests.server.models import COUNTER_ID, FOREVER
from tests.server.server import data_of, receive, request, wait_until


def count_to(limit, **parameters):
    return request(limit=np.int64(limit)) | {"parameters": parameters}


def call_grpc(server, limit, **options):
    message = flat.inference_request(COUNTER_ID, limit=np.int64(limit))
    return server.method("InferenceRequest").future(message, **options)


@pytest.fixture
def server(serve):
    return serve(models.counter(), "--workers", 1, "--max-queue", 2, with_grpc=True)


@pytest.fixture
def blocker(server):
    with closing(server.submit("counter", count_to(FOREVER))) as connection:
        server.wait_for(running=1, queued=0)
        yield connection


def test_a_full_queue_refuses_both_protocols_and_loses_nothing(server, blocker):
    first, second = server.submit("counter", count_to(3)), call_grpc(server, 4)
    server.wait_for(running=1, queued=2)
    assert server.infer("counter", count_to(5)) == (429, {"error": "the queue is full; try again later"})
    assert call_grpc(server, 5).code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    blocker.close()
    assert data_of(receive(first)) == 3
    assert flat.read_results(second.result())["count"] == 4
    assert server.metric("requests_total", status="overloaded") == 2
    assert server.metric("requests_total", status="cancelled") == 1


def test_health_and_metrics_answer_beside_many_waiting_and_idle_connections(serve):
    server = serve(models.counter(), "--workers", 1, "--max-queue", 100)
    with ExitStack() as stack:
        for _ in range(101):
            stack.enter_context(closing(server.connect())).connect()
            stack.enter_context(closing(server.submit("counter", count_to(FOREVER))))
        server.wait_for(running=1, queued=100)
        assert server.get("/v2/health/ready") == (200, {"ready": True})
    server.wait_for(running=0, queued=0)


def test_a_long_run_does_not_hold_up_another_worker(serve):
    server = serve(models.counter(), "--workers", 2)
    with closing(server.submit("counter", count_to(FOREVER))):
        server.wait_for(running=1, queued=0)
        assert data_of(server.infer("counter", count_to(3))) == 3


def test_without_a_queue_a_free_worker_takes_each_request(serve):
    server = serve(models.counter(), "--workers", 1, "--max-queue", 0)
    assert [data_of(server.infer("counter", count_to(limit))) for limit in range(50)] == list(range(50))


def test_a_deadline_counts_time_in_the_queue(server, blocker):
    assert server.infer("counter", count_to(1, timeout=1000)) == (504, {"error": "the request timed out after 0.001 s"})
    assert server.metric("queued_requests") == 0


def test_a_client_s_deadline_stops_a_loop(server):
    assert server.infer("counter", count_to(FOREVER, timeout=100_000))[0] == 504
    assert call_grpc(server, FOREVER, timeout=0.1).code() == grpc.StatusCode.DEADLINE_EXCEEDED
    assert data_of(server.infer("counter", count_to(2, timeout=2**64 - 1))) == 2


def test_the_server_s_deadline_stops_a_loop_and_cannot_be_raised(serve):
    server = serve(models.counter(), "--timeout", 0.1, with_grpc=True)
    assert server.infer("counter", count_to(FOREVER, timeout=2**60))[0] == 504
    assert call_grpc(server, FOREVER).code() == grpc.StatusCode.DEADLINE_EXCEEDED
    server.wait_for(running=0, queued=0)


def test_a_client_that_leaves_gives_up_its_place(server, blocker):
    connection, call = server.submit("counter", count_to(1)), call_grpc(server, 1)
    server.wait_for(running=1, queued=2)
    connection.close()
    call.cancel()
    server.wait_for(running=1, queued=0)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_draining_finishes_what_was_taken(server, blocker, stop):
    first, second = server.submit("counter", count_to(3)), call_grpc(server, 4)
    server.wait_for(running=1, queued=2)
    server.process.send_signal(stop)
    wait_until(lambda: server.get("/v2/health/ready")[0] == 503)
    assert server.get("/v2/health/live")[0] == 200
    assert server.infer("counter", count_to(5)) == (503, {"error": "the server is shutting down"})
    assert call_grpc(server, 5).code() == grpc.StatusCode.UNAVAILABLE
    blocker.close()
    assert data_of(receive(first)) == 3
    assert flat.read_results(second.result())["count"] == 4
    assert server.process.wait() == 0


def test_a_second_signal_does_not_wait(server, blocker):
    server.process.terminate()
    wait_until(lambda: server.get("/v2/health/ready")[0] == 503)
    server.expected_status = -signal.SIGTERM


def test_under_overload_each_request_is_answered_rightly_or_refused(serve):
    server = serve(models.counter(), "--workers", 2, "--max-queue", 2)
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda limit: server.infer("counter", count_to(limit)), range(1000, 1200)))
    served = {1000 + i: data_of(answer) for i, answer in enumerate(answers) if answer[0] != 429}
    assert list(served) == list(served.values())
    assert server.metric("requests_total", status="ok") == len(served) > 0
    assert server.metric("requests_total") == len(answers)
