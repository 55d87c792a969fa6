"""The names that the server answers to."""

import grpc
import numpy as np

from tests.server import flat, models
from tests.server.server import receive, request

LOCAL = ["localhost", "LOCALHOST.:80", "app.localhost:8000", "127.0.0.1", "127.8.9.1:1", "[::1]", "[::1]:8000"]
FOREIGN = ["example.com", "localhost.example.com:80", "127.0.0.1.example.com", "notlocalhost", "loc%61lhost"]
ADDRESSES = ["10.1.2.3:8000", "[fd00::1]:8000"]


def status(server, host):
    return receive(server.send("/v2/health/ready", headers={"Host": host}, method="GET"))[0]


def test_on_loopback_only_local_and_allowed_names_pass(serve):
    server = serve(f"1={models.echo()}", "--allow-host", "Models.example", with_grpc=True)
    assert {status(server, host) for host in [*LOCAL, "models.example:443"]} == {200}
    assert {status(server, host) for host in FOREIGN + ADDRESSES} == {403}
    refused = server.infer("1", request(x=[1]), {"Host": "example.com"})
    assert (refused[0], "--allow-host" in refused[1]["error"]) == (403, True)

    def code(authority):
        options = [("grpc.enable_http_proxy", 0), ("grpc.default_authority", authority)]
        with grpc.insecure_channel(server.grpc_address, options) as channel:
            method = channel.unary_unary("/graph.GraphInferenceServer/InferenceRequest")
            return method.future(flat.inference_request(1, x=np.float32(1))).code()

    assert [code("localhost:1"), code("models.example")] == [grpc.StatusCode.OK] * 2
    assert code("example.com") == grpc.StatusCode.PERMISSION_DENIED


def test_elsewhere_names_are_checked_only_if_some_are_allowed_and_probes_always_pass(serve):
    def open_server(*flags):
        server = serve(models.echo(), "--host", "0.0.0.0", *flags)
        server.address = server.address.replace("0.0.0.0", "127.0.0.1")
        return server

    unchecked, checked = open_server(), open_server("--allow-host", "models.example")
    assert {status(unchecked, host) for host in LOCAL + FOREIGN + ADDRESSES} == {200}
    assert {status(checked, host) for host in [*LOCAL, *ADDRESSES, "models.example"]} == {200}
    assert {status(checked, host) for host in FOREIGN} == {403}
