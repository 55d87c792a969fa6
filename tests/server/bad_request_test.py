"""A bad request gets a 4xx with its cause, and the server goes on."""

import json
import re
import socket
from contextlib import closing

import numpy as np

from tests.server import models
from tests.server.server import data_of, receive, request, tensor

X = tensor("x", np.float32([[1, 2]]))


def with_input(**changes):
    return {"inputs": [X | changes]}


def with_element(datatype, element):
    return with_input(datatype=datatype, data=[0, element])


BAD_BODIES = [
    (b"", "not valid JSON"),
    (b'{"inputs": [', "not valid JSON"),
    (b'{"inputs": "\xff"}', "not valid JSON"),
    (b'{"inputs": "\\', "not valid JSON"),
    (b'{"inputs": [1,]}', "not valid JSON at line 1, column 15"),
    (b'{"inputs": [01]}', "not valid JSON"),
    (b'{"inputs": [1.]}', "not valid JSON"),
    (b'{"inputs": "\\ud800"}', "not valid JSON"),
    (b'{"inputs": []}\0', "not valid JSON"),
    (b'{"id": "", "\\u0069d": ""}', "the key 'id' twice"),
    (json.dumps(with_element("FP64", 7)).replace("7", "1e999"), "Number too big"),
    (json.dumps(with_element("FP64", 7)).replace("7", "2e308"), "element 1 is 2e308"),
    (b'{"inputs": "\\udc00"}', "not valid JSON"),
    (b'{"inputs": "\0"}', "not valid JSON"),
    (b'{"other": [[{"a": 1, "a": 2}]]}', "the key 'a' twice"),
    (with_element("FP16", 70_000), "not of datatype FP16"),
    ({"inputs": [X], "id": "i" * 100_000}, "'id' is longer than"),
    (b"[]", "must be a JSON object"),
    (b"[" * 1_000_000, "nested more than 64 deep"),
    ({}, "'inputs' is missing"),
    ({"inputs": {}}, "'inputs' must be an array"),
    ({"inputs": [1]}, "expected an object"),
    ({"inputs": []}, "missing input 'x'"),
    ({"inputs": [X, X]}, "'x' is given twice"),
    ({"inputs": [X], "id": 1}, "'id' must be a string"),
    ({"inputs": [X], "parameters": {"timeout": -1}}, "'timeout' must be an integer"),
    ({"inputs": [X], "outputs": [{"name": "w"}]}, "no output named 'w'"),
    ({"inputs": [X], "outputs": [{"name": "y"}, {"name": "y"}]}, "asked for twice"),
    ({"inputs": [X], "outputs": [{"name": "y", "parameters": {"classification": 1}}]}, "not supported"),
    (with_input(name="w"), "no input named 'w'"),
    (with_input(name="w" * 50_000), "its inputs: 'x'"),
    (with_input(name=None), "'name' is missing"),
    (with_input(datatype="FP8"), "input 'x': unknown datatype 'FP8'"),
    (with_input(datatype="BYTES", data=["a", "b"]), "expected float32, found string"),
    (with_input(shape=None), "'shape' is missing"),
    (with_input(shape=[-1, 2]), "found -1"),
    (with_input(shape=[0.5, 4]), "found 0.5"),
    (with_input(shape=[2, 1], data=[1, 2]), "expected the shape [-1, 2]"),
    (with_input(shape=[2**40, 2], data=[1, 2]), "elements, found 2"),
    (with_input(shape=[2**32, 2**32], data=[]), "too large"),
    (with_input(shape=[0, 2**62], data=[]), "too large"),
    (with_input(shape=[1] * 33, data=[1]), "rank of 33"),
    (with_input(shape=[2, 2], data=[[1, 2, 3], [4]]), "does not have the shape [2, 2] on axis 1"),
    (with_input(data=None), "either 'data' or"),
    (with_input(parameters={"shared_memory_region": "r"}), "not supported"),
    (with_element("FP32", "1"), 'element 1 is "1"'),
    (with_element("FP32", None), "element 1 is null"),
    (with_element("FP32", [1]), "element 1 is [1]"),
    (with_element("BOOL", 2), "element 1 is 2"),
    (with_element("INT8", 128), "element 1 is 128, which is not of datatype INT8"),
    (with_element("INT32", 1.5), "element 1 is 1.5"),
    (with_element("UINT32", -1), "element 1 is -1"),
    (with_element("UINT64", -1), "element 1 is -1"),
    (with_element("UINT64", 2**64), "not of datatype UINT64"),
    (with_element("INT64", 2**63), "not of datatype INT64"),
    (with_element("INT64", 2.0**53), "not of datatype INT64"),
    (with_element("INT64", 2**40 + 1), "values that float32 cannot hold"),
]


def assert_refused(answer, status, words):
    assert (answer[0], words in answer[1]["error"]) == (status, True), answer


def assert_still_serves(server):
    assert data_of(server.infer("scale", {"inputs": [X]})) == [[2, 4]]


def test_bad_json(serve):
    server = serve(models.scale())
    for body, words in BAD_BODIES:
        assert_refused(server.infer("scale", body), 400, words)
    assert_still_serves(server)


def test_bad_binary_data(serve):
    server = serve(models.scale())

    def send(size, content, json_size=None, **changes):
        text = json.dumps(with_input(data=None, parameters={"binary_data_size": size}, **changes)).encode()
        return server.infer("scale", text + content, {"Inference-Header-Content-Length": json_size or len(text)})

    assert_refused(send(8, bytes(7)), 400, "7 bytes are left")
    assert_refused(send(8, bytes(9)), 400, "belong to no input")
    assert_refused(send(4, bytes(4)), 400, "needs 8 bytes of FP32, found 4")
    assert_refused(send(0, b"", shape=[2**20, 2**20]), 400, "found 0")
    assert_refused(send(5, b"\xff\xff\xff\xffa", datatype="BYTES"), 400, "ends before the strings do")
    assert_refused(send(8, bytes(8), datatype="BYTES", shape=[2**50]), 400, "ends before the strings do")
    assert_refused(send(9, bytes(9), datatype="BYTES"), 400, "follow the last string")
    for json_size in ["1000", "-1", "5x", "9" * 30]:
        assert_refused(send(8, bytes(8), json_size), 400, "Inference-Header-Content-Length")
    assert data_of(send(8, bytes(8))) == [[0, 0]]


def test_bad_paths_and_methods(serve):
    server = serve(models.scale())
    assert_refused(server.infer("other", {"inputs": [X]}), 404, "no model named 'other'")
    assert_refused(server.post("/v2/models/scale/versions/2/infer", {"inputs": [X]}), 404, "only version 1")
    assert_refused(server.get("/v2/models/%ff%0a%22"), 404, "'\ufffd\n\"'")
    assert_refused(server.post("/v3", b"x" * 100_000), 404, "no endpoint /v3")
    assert_refused(server.post("/" + "a" * 5000), 414, "too long")
    assert_refused(server.get("/v2/models/scale/infer"), 405, "takes POST")
    assert_refused(receive(server.send("/v2", b"{}", method="PUT")), 405, "takes GET")
    assert_refused(server.infer("scale", b"x", {"Content-Encoding": "gzip"}), 400, "compressed")
    assert_refused(server.infer("scale", b"x", {"Content-Type": "multipart/form-data; boundary=b"}), 400, "multipart")
    assert_still_serves(server)


def test_each_method_and_a_last_slash_find_the_endpoint(serve):
    server = serve(models.scale())
    for path in ["/v2", "/v2/health/ready", "/v2/models/scale", "/v2/models/scale/versions/1/ready"]:
        assert [server.get(path)[0], server.get(f"{path}/")[0], server.get(f"{path}/x")[0]] == [200, 200, 404]
    for method in ["PUT", "PATCH", "DELETE", "OPTIONS"]:
        assert_refused(receive(server.send("/v3", method=method)), 404, "no endpoint /v3")
        with closing(server.send("/v2/models/scale/infer", b"{}", method=method)) as connection:
            response = connection.getresponse()
            assert (response.status, response.getheader("Allow")) == (405, "POST")
    with closing(server.send("/v2/health/live", method="HEAD")) as connection:
        assert connection.getresponse().status == 200


def answers_to(server, message):
    """The statuses of all that comes back before the server hangs up."""
    with server.open_socket() as connection:
        connection.sendall(message)
        return re.findall(rb"HTTP/1.1 (\d+)", connection.makefile("rb").read())


def test_the_body_of_a_get_is_neither_awaited_nor_taken_for_a_request(serve):
    server = serve(models.scale())
    other = b"GET /v3 HTTP/1.1\r\n\r\n"
    for framing in [b"Content-Length: %d" % len(other), b"Content-Length: 9999999999", b"Transfer-Encoding: chunked"]:
        assert answers_to(server, b"GET /v2 HTTP/1.1\r\n%s\r\n\r\n%s" % (framing, other)) == [b"200"]


def test_a_post_without_a_length_has_no_body(serve):
    message = b"POST /v2/repository/index HTTP/1.1\r\n\r\nGET /v3 HTTP/1.1\r\nConnection: close\r\n\r\n"
    assert answers_to(serve(models.scale()), message) == [b"200", b"404"]


def test_broken_http(serve):
    server = serve(models.scale())
    start = b"POST /v2/models/scale/infer HTTP/1.1\r\n"
    body = json.dumps({"inputs": [X]}).encode()
    for message in [
        b"hello\r\n\r\n",
        start + b"Content-Length: 9\r\n\r\n{",
        start + b"Transfer-Encoding: chunked\r\n\r\nz\r\n",
        start + b"Transfer-Encoding: %63hunked\r\n\r\n" + b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body),
        start + b"Content-Length: %%3%d%d\r\n\r\n%s" % (*divmod(len(body), 10), body),
        start + b"Cookie: " + b"a" * 100_000,
    ]:
        with server.open_socket() as connection:
            connection.sendall(message)
            connection.shutdown(socket.SHUT_WR)
            assert connection.makefile("rb").readline().startswith(b"HTTP/1.1 400")
    assert_still_serves(server)


def test_the_size_limit(serve):
    server = serve(models.scale(), "--max-request-size", "1K")
    body = json.dumps({"inputs": [X]}).encode()
    assert data_of(server.infer("scale", body.ljust(1024))) == [[2, 4]]
    for size in [1025, 20_000_000]:
        assert_refused(server.infer("scale", body.ljust(size)), 413, "limit of 1024 bytes")
        assert_refused(server.infer("scale", iter([body.ljust(size)])), 413, "limit of 1024 bytes")
    assert_still_serves(server)


def test_the_memory_limit(serve):
    server = serve(models.one_op("ConstantOfShape"), "--memory-limit", "1M")
    assert_refused(server.infer("op", request(x=np.int64([10**7]))), 413, "memory")
    assert data_of(server.infer("op", request(x=np.int64([2])))) == [0, 0]
