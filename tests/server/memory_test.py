"""What requests and answers take of the server's memory, alone and together."""

import json
import queue
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import grpc
import numpy as np
import pytest
import tritonclient.http as triton

from tests.server import flat, models
from tests.server.server import data_of, receive, request, triton_input, wait_until

MB = 1 << 20
REFUSALS = {grpc.StatusCode.RESOURCE_EXHAUSTED, grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.UNIMPLEMENTED}


def zeros(count, datatype="FP32", element=b"0"):
    """The data comes before the keys that explain it."""
    rest = json.dumps({"shape": [count], "name": "x", "datatype": datatype}).encode()[1:]
    return b'{"inputs": [{"data": [' + (element + b",") * (count - 1) + element + b"], " + rest + b"]}"


def summing():
    return models.one_op("ReduceSum", keepdims=0)


def test_json_takes_its_text_and_its_tensor(serve):
    server = serve(summing())
    before = server.peak_memory()
    assert data_of(server.infer("op", zeros(10 * MB))) == 0
    assert server.peak_memory() - before < (20 + 40 + 20) * MB


def test_no_other_part_of_a_request_is_built_in_memory(serve):
    server = serve(summing())
    before = server.peak_memory()
    many = b"[" + b"0," * (5 * MB) + b"0]"
    members = json.dumps(dict.fromkeys(map(str, range(MB)), 0)).encode()
    nested = json.dumps(dict.fromkeys(range(1000), dict.fromkeys(range(1000), 0))).encode()
    for body, status in [
        (zeros(1)[:-1] + b', "other": ' + many + b"}", 200),
        (zeros(1)[:-1] + b', "other": ' + nested + b"}", 200),
        (zeros(1)[:-1] + b', "parameters": ' + members + b"}", 400),
        (zeros(1)[:-1] + b', "outputs": [' + b'{"name":"y"},' * MB + b"0]}", 400),
        (zeros(1).replace(b'"shape": [1]', b'"shape": ' + many), 400),
        (b'{"inputs": [' + b"{}," * (4 * MB) + b"{}]}", 400),
    ]:
        assert server.infer("op", body)[0] == status
    assert server.peak_memory() - before < 60 * MB


def test_a_request_of_empty_strings_is_measured_by_its_tensor(serve):
    server = serve(models.echo(), "--max-request-size", "1M")
    status, answer = server.infer("echo", zeros(MB // 4, "BYTES", b'""'))
    assert (status, "the request and its tensors" in answer["error"]) == (413, True)
    assert server.infer("echo", zeros(MB // 2 - 100, "INT64"))[0] == 200


def test_a_large_answer_is_never_whole_in_memory(serve):
    server = serve(models.one_op("Expand", ["third", "x"], {"third": np.float32(-1e-20 / 3)}))
    before = server.peak_memory()
    with closing(server.submit("op", request(x=np.int64([4 * MB])))) as connection:
        text = connection.getresponse().read()
    assert (text.count(b"e-21"), text[-4:]) == (4 * MB, b"]}]}")
    assert server.peak_memory() - before < 3 * 16 * MB < len(text)


def test_a_streamed_answer_is_right_in_each_encoding_and_version_of_http(serve):
    server = serve(models.scale())
    x = np.arange(100_000, dtype=np.float32).reshape(-1, 2)
    with server.triton() as client:
        for binary in [{"y"}, {"z"}, {"y", "z"}, set()]:
            wanted = [triton.InferRequestedOutput(name, name in binary) for name in "yz"]
            result = client.infer("scale", [triton_input("x", x)], outputs=wanted)
            np.testing.assert_array_equal([result.as_numpy("y"), result.as_numpy("z")], [2 * x, -2 * x])
    body = json.dumps(request(x=x)).encode()
    with server.open_socket() as connection:
        head = f"POST /v2/models/scale/infer HTTP/1.0\r\nRange: bytes=0-9\r\nContent-Length: {len(body)}\r\n\r\n"
        connection.sendall(head.encode() + body)
        text = connection.makefile("rb").read().split(b"\r\n\r\n")[1]
    assert data_of((200, json.loads(text))) == (2 * x).tolist()


@pytest.mark.parametrize("chunked", [False, True])
def test_uploads_take_turns(serve, chunked):
    server = serve(summing(), "--max-request-size", "40M", "--max-in-flight", "40M")
    body = zeros(1).ljust(34 * MB)
    before = server.peak_memory()
    with ThreadPoolExecutor(16) as pool:
        answers = pool.map(lambda _: server.infer("op", iter([body]) if chunked else body), range(16))
        assert list(map(data_of, answers)) == [0] * 16
    assert server.peak_memory() - before < 16 * len(body) / 2
    assert server.metric("in_flight_bytes") == 0


def test_announcing_a_large_body_takes_no_room(serve):
    server = serve(summing())
    with ExitStack() as stack:
        for _ in range(20):
            stack.enter_context(server.begin_upload("op", 60 * MB, b"{"))
        wait_until(lambda: server.metric("in_flight_bytes") == 20)
        assert data_of(server.infer("op", zeros(MB))) == 0


def test_a_slow_upload_is_cut_off_once_it_keeps_others_waiting(serve):
    server = serve(summing(), "--max-in-flight", "1M")
    with server.begin_upload("op", 8 * MB, b" " * (4 * MB)) as slow, ThreadPoolExecutor() as pool:
        wait_until(lambda: server.metric("in_flight_bytes") >= 4 * MB)
        assert data_of(server.infer("op", zeros(10))) == 0  # a small request does not wait
        waiting = pool.submit(server.infer, "op", zeros(MB))
        server.trickle(slow)
        assert data_of(waiting.result()) == 0


def test_unread_answers_hold_up_new_requests_until_their_clients_are_cut_off(serve):
    server = serve(models.one_op("ConstantOfShape"), "--max-in-flight", "1M")
    large = request(x=np.int64([16 * MB])) | {"parameters": {"binary_data_output": True}}
    with ExitStack() as stack:
        for count in [1, 2]:
            stack.enter_context(closing(server.submit("op", large)))
            wait_until(lambda count=count: server.metric("in_flight_bytes") == count * 64 * MB)
        assert data_of(receive(server.submit("op", request(x=np.int64([1]))))) == [0]
        assert server.metric("in_flight_bytes") <= 64 * MB


def test_grpc_messages_on_their_way_are_bounded_too(serve):
    server = serve(f"1={summing()}", "--max-request-size", "40M", "--max-in-flight", "40M", with_grpc=True)
    message = flat.inference_request(1, x=np.zeros(34 * MB // 4, np.float32))
    before = server.peak_memory()
    calls = [server.method("InferenceRequest").future(message) for _ in range(24)]
    assert {call.code() for call in calls} <= {grpc.StatusCode.OK, *REFUSALS}
    assert server.peak_memory() - before < 24 * len(message) / 2
    wait_until(lambda: server.method("InferenceRequest").future(message).code() == grpc.StatusCode.OK)


@pytest.mark.parametrize("compression", [grpc.Compression.NoCompression, grpc.Compression.Gzip])
def test_a_grpc_message_far_above_the_limit_is_not_gathered(serve, compression):
    server = serve(models.echo(), "--max-request-size", "1M", with_grpc=True)
    before = server.peak_memory()
    assert server.method("InferenceRequest").future(bytes(300 * MB), compression=compression).code() in REFUSALS
    assert server.peak_memory() - before < 200 * MB


def test_a_grpc_call_whose_message_does_not_come_is_ended(serve):
    server = serve(models.echo(), "--timeout", 0.2, with_grpc=True)
    messages = queue.Queue()
    call = server.begin_call(messages)
    assert call.code() == grpc.StatusCode.CANCELLED
    messages.put(None)
