"""After SIGTERM the server ends, whatever its clients do. Its bound is 25 s, which PATIENCE is far above."""

import os
import queue
import shutil
import signal
import subprocess
from contextlib import ExitStack, closing
from pathlib import Path

import grpc
import numpy as np
import pytest
from onnx import helper
from onnx.helper import make_node

from tests.harness.program import FLATRUN, declare, make_model, save
from tests.server import flat, models
from tests.server.server import PATIENCE, receive, request, wait_until

AS_PROCESS_1 = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--kill-child"]
HAS_NAMESPACES = shutil.which("unshare") and subprocess.run([*AS_PROCESS_1, "true"], check=False).returncode == 0
needs_namespaces = pytest.mark.skipif(not HAS_NAMESPACES, reason="this user cannot make a PID namespace")


def signal_child(process, number):
    (child,) = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    os.kill(int(child), number)


def endless():
    """Takes the whole time for warming up."""
    state = [declare("i", [], np.int64), declare("go", [], bool), declare("a", [1])]
    body = helper.make_graph([make_node("Neg", ["a"], ["b"])], "body", state, [state[1], declare("b", [1])])
    nodes = [make_node("Loop", ["trips", "", "x"], ["y"], body=body)]
    return save(make_model(nodes, [declare("x", [1])], ["y"], {"trips": models.FOREVER}), "endless.onnx")


def test_uploads_and_idle_connections_are_not_waited_for(serve):
    server = serve(models.echo(), with_grpc=True)
    messages = queue.Queue()
    call = server.begin_call(messages)
    with server.open_socket(), server.open_socket() as half, server.begin_upload("echo", 10**6, b"{") as slow:
        half.sendall(b"GET /v2 HT")
        wait_until(lambda: server.metric("in_flight_bytes") > 0)
        server.process.terminate()
        server.trickle(slow)
        assert server.process.wait(PATIENCE) == 0
    assert call.code() != grpc.StatusCode.OK
    messages.put(None)


def test_endless_runs_and_slow_readers_are_given_up(serve):
    server = serve(models.counter(), models.one_op("ConstantOfShape"), "--workers", 1, with_grpc=True)
    with ExitStack() as stack:
        reader = stack.enter_context(closing(server.submit("op", request(x=np.int64([1 << 26]))))).getresponse()
        running = server.submit("counter", request(limit=models.FOREVER))
        queued = server.method("InferenceRequest").future(
            flat.inference_request(models.COUNTER_ID, limit=models.FOREVER)
        )
        server.wait_for(running=1, queued=1)
        server.process.terminate()
        wait_until(lambda: reader.read(4096) is None or server.process.poll() is not None)
        assert receive(running) == (503, {"error": "the server is shutting down, and cannot wait for this request"})
        assert queued.code() == grpc.StatusCode.UNAVAILABLE


@needs_namespaces
def test_process_1_obeys_the_second_signal(serve):
    server = serve(models.counter(), prefix=AS_PROCESS_1)
    with closing(server.submit("counter", request(limit=models.FOREVER))):
        server.wait_for(running=1, queued=0)
        signal_child(server.process, signal.SIGTERM)
        wait_until(lambda: server.get("/v2/health/ready")[0] == 503)
        signal_child(server.process, signal.SIGTERM)
        server.expected_status = 128 + signal.SIGTERM
        server.process.wait(PATIENCE)


@pytest.mark.parametrize("prefix", [[], pytest.param(AS_PROCESS_1, marks=needs_namespaces)])
def test_loading_is_not_finished(prefix):
    command = [*prefix, FLATRUN, "serve", *(f"{name}={endless()}" for name in range(10)), "--http-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "model '0' is not warmed up" in process.stderr.readline()
            signal_child(process, signal.SIGTERM) if prefix else process.terminate()
            assert (process.wait(PATIENCE), process.stdout.read()) == (0, "")
        finally:
            process.kill()
