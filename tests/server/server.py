"""A running `flatrun serve`, and ways to call it."""

import http.client
import json
import os
import re
import socket
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import grpc
import numpy as np
import pytest
import tritonclient.http as triton
from prometheus_client.parser import text_string_to_metric_families
from tritonclient.utils import np_to_triton_dtype

from tests.harness.program import FLATRUN, ROOT

PATIENCE = 120  # seconds; only a test that fails waits that long
TSAN_OPTIONS = f"suppressions={ROOT}/tests/server/tsan_suppressions.txt"
TOKEN = "open-sesame"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def tensor(name, array):
    array = np.asarray(array)
    return {"name": name, "datatype": np_to_triton_dtype(array.dtype), "shape": array.shape, "data": array.tolist()}


def request(**arrays):
    return {"inputs": [tensor(name, array) for name, array in arrays.items()]}


def triton_input(name, array, binary=True):
    return triton.InferInput(name, array.shape, np_to_triton_dtype(array.dtype)).set_data_from_numpy(array, binary)


def refuse_constant(word):
    raise AssertionError(f"{word} is not JSON")


def receive(connection):
    """The status and the JSON."""
    with closing(connection):
        response = connection.getresponse()
        return response.status, json.loads(response.read().decode(), parse_constant=refuse_constant)


def data_of(answer):
    """The first output of an answer that must be a success."""
    status, body = answer
    assert status == 200, body
    return np.reshape(body["outputs"][0]["data"], body["outputs"][0]["shape"]).tolist()


class Server:
    def __init__(self, *arguments, token="", with_grpc=False, prefix=()):
        ports = ["--http-port", "0", *(["--grpc-port", "0"] if with_grpc else [])]
        self.errors = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [*prefix, FLATRUN, "serve", *map(str, arguments), *ports],
            stdout=subprocess.PIPE,
            stderr=self.errors,
            text=True,
            env=os.environ | {"FLATRUN_TOKEN": token, "TSAN_OPTIONS": TSAN_OPTIONS},
        )
        self.address = self.read_address("http")
        self.grpc_address = self.read_address("grpc") if with_grpc else None
        self.channel = with_grpc and grpc.insecure_channel(self.grpc_address, [("grpc.enable_http_proxy", 0)])
        self.expected_status = 0

    def read_address(self, scheme):
        line = self.process.stdout.readline()
        assert line.startswith(f"listening on {scheme}://"), self.log()
        return line.split("//")[1].strip()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.channel:
            self.channel.close()
        with self.process, self.errors:
            try:
                self.process.terminate()
                assert self.process.wait(PATIENCE) == self.expected_status, self.log()
            finally:
                self.process.kill()

    def log(self):
        return os.pread(self.errors.fileno(), 1 << 20, 0).decode(errors="replace")

    def peak_memory(self):
        return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[1])

    def open_socket(self):
        return socket.create_connection(self.address.split(":"), PATIENCE)

    def begin_upload(self, model, size, start):
        connection = self.open_socket()
        connection.sendall(f"POST /v2/models/{model}/infer HTTP/1.1\r\nContent-Length: {size}\r\n\r\n".encode() + start)
        return connection

    @staticmethod
    def trickle(connection):
        """Sends a byte at a time, until the server hangs up."""
        with pytest.raises(ConnectionError):
            wait_until(lambda: connection.sendall(b" "))

    def begin_call(self, messages):
        """A gRPC call that sends what is put in the queue, until that is None."""
        method = self.channel.stream_unary("/graph.GraphInferenceServer/InferenceRequest")
        return method.future(iter(messages.get, None), timeout=PATIENCE)

    def connect(self):
        return http.client.HTTPConnection(self.address, timeout=PATIENCE)

    def send(self, path, body=None, headers=None, method="POST"):
        """A connection whose answer has not been read."""
        connection = self.connect()
        connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers or {})
        return connection

    def get(self, path):
        return receive(self.send(path, method="GET"))

    def post(self, path, body=None, headers=None):
        return receive(self.send(path, body, headers))

    def submit(self, model, body, headers=None):
        return self.send(f"/v2/models/{quote(model)}/infer", body, headers)

    def infer(self, model, body, headers=None):
        return receive(self.submit(model, body, headers))

    def triton(self):
        return triton.InferenceServerClient(self.address, network_timeout=PATIENCE)

    def method(self, name, package="nd4j.graph"):
        return self.channel.unary_unary(f"/{package}.GraphInferenceServer/{name}")

    def samples(self):
        with closing(self.send("/metrics", method="GET")) as connection:
            text = connection.getresponse().read().decode()
        return [sample for family in text_string_to_metric_families(text) for sample in family.samples]

    def metric(self, name, **labels):
        """The sum of the series that have these labels."""
        chosen = [sample for sample in self.samples() if sample.name == f"flatrun_{name}"]
        return sum(sample.value for sample in chosen if labels.items() <= sample.labels.items())

    def wait_for(self, running, queued):
        wait_until(lambda: (self.metric("running_requests"), self.metric("queued_requests")) == (running, queued))
