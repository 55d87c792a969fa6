"""The Open Inference Protocol: metadata, and tensors of each kind in each encoding."""

import json
from contextlib import closing

import ml_dtypes
import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException

from tests.harness.program import ROOT, assert_same, echo, output, run
from tests.server import models
from tests.server.server import data_of, request, tensor, triton_input

INTEGERS = [np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64]
FLOATS = [np.float16, np.float32, np.float64]
X = np.float32([[1, 2], [3, 4]])


def samples():
    yield np.array([[True], [False]])
    yield from (np.array([np.iinfo(dtype).min, 1, np.iinfo(dtype).max], dtype) for dtype in INTEGERS)
    for dtype in FLOATS:
        limits = np.finfo(dtype)
        yield np.array([limits.min, limits.smallest_subnormal, 0.1, limits.max, np.nan, np.inf, -np.inf], dtype)
    yield np.array(7, np.float32)
    yield np.zeros((2, 0), np.int32)


def test_tritonclient_reads_health_and_metadata(serve):
    with serve(f"digits={ROOT}/examples/digits.fb").triton() as client:
        assert client.is_server_live() and client.is_server_ready()
        assert client.is_model_ready("digits") and client.is_model_ready("digits", "1")
        assert not client.is_model_ready("digits", "2") and not client.is_model_ready("letters")
        assert client.get_server_metadata() == {
            "name": "flatrun",
            "version": output("--version").split()[1],
            "extensions": ["binary_tensor_data", "model_repository"],
        }
        assert client.get_model_metadata("digits", "1") == client.get_model_metadata("digits")
        assert client.get_model_metadata("digits") == {
            "name": "digits",
            "versions": ["1"],
            "platform": "flatrun",
            "inputs": [{"name": "image", "datatype": "FP32", "shape": [-1, 8, 8]}],
            "outputs": [
                {"name": "digit", "datatype": "INT64", "shape": [-1]},
                {"name": "probabilities", "datatype": "FP32", "shape": [-1, 10]},
            ],
        }


def test_the_answer_is_that_of_the_command(serve):
    path, image = ROOT / "examples/digits.fb", np.load(ROOT / "examples/seven.npy")
    with serve(path).triton() as client:
        result = client.infer("digits", [triton_input("image", image)], model_version="1")
        for name, expected in run(path, {"image": image}).items():
            assert_same(result.as_numpy(name), expected, 1e-6)


@pytest.mark.parametrize("binary_in", [False, True])
@pytest.mark.parametrize("binary_out", [False, True])
def test_every_datatype_comes_back_exactly(serve, binary_in, binary_out):
    wanted = [triton.InferRequestedOutput("y", binary_out)]
    with serve(models.echo()).triton() as client:

        def echoed(x):
            return client.infer("echo", [triton_input("x", x, binary_in)], outputs=wanted).as_numpy("y")

        for x in samples():
            assert_same(echoed(x), x)
        words = ["", 'a "quoted\\" [NaN]\n', "\0 żółw"]
        expected = [word.encode() if binary_out else word for word in words]
        assert echoed(np.array([words], object)).tolist() == [expected]


def test_bfloat16(serve):
    server = serve(models.echo())
    x = np.array([1.5, -3e38, 1e-3], ml_dtypes.bfloat16)
    with server.triton() as client:
        assert client.infer("echo", [triton_input("x", x)]).as_numpy("y").tobytes() == x.tobytes()
    rounded = {"name": "x", "datatype": "BF16", "shape": [2], "data": [1.5, 1.001]}
    assert data_of(server.infer("echo", {"inputs": [rounded]})) == [1.5, 1]


def test_bytes_that_are_not_text_need_binary(serve):
    x = [triton_input("x", np.array([b"\xff\xfe"], object))]
    with serve(models.echo()).triton() as client:
        assert client.infer("echo", x).as_numpy("y").tolist() == [b"\xff\xfe"]
        with pytest.raises(InferenceServerException, match="ask for binary_data"):
            client.infer("echo", x, outputs=[triton.InferRequestedOutput("y", binary_data=False)])


def test_any_byte_is_a_bool(serve):
    text = json.dumps(
        {"inputs": [{"name": "x", "datatype": "BOOL", "shape": [2], "parameters": {"binary_data_size": 2}}]}
    )
    headers = {"Inference-Header-Content-Length": len(text)}
    assert data_of(serve(models.one_op("Not")).infer("op", text.encode() + b"\x02\x00", headers)) == [False, True]


def test_the_response_is_plain_json(serve):
    x = np.float32([0.1, np.nan, np.inf, -np.inf])
    assert serve(models.echo()).infer("echo", request(x=x) | {"id": 'a"\n'}) == (
        200,
        {
            "model_name": "echo",
            "model_version": "1",
            "id": 'a"\n',
            "outputs": [{"name": "y", "datatype": "FP32", "shape": [4], "data": [0.1, "NaN", "Infinity", "-Infinity"]}],
        },
    )


def test_data_may_be_flat_or_nested_and_of_another_datatype(serve):
    server = serve(models.scale())
    for given in [tensor("x", X), tensor("x", X) | {"data": [1, 2, 3, 4]}, tensor("x", X) | {"datatype": "INT8"}]:
        assert data_of(server.infer("scale", {"inputs": [given]})) == [[2, 4], [6, 8]]


def test_outputs_come_in_the_order_and_encoding_asked_for(serve):
    wanted = [triton.InferRequestedOutput(name, binary) for name, binary in [("z", True), ("y", False), ("x", True)]]
    inputs = [triton_input("x", X), triton_input("factor", np.float32([10, 100]))]
    with serve(models.scale(), "--expose", "x", "--expose", "factor").triton() as client:
        result = client.infer("scale", inputs, outputs=wanted, request_id="42")
    assert result.get_response()["id"] == "42"
    assert [(each["name"], "data" in each) for each in result.get_response()["outputs"]] == [
        ("z", False),
        ("y", True),
        ("x", False),
    ]
    for name, expected in {"x": X, "y": X * np.float32([10, 100]), "z": X * np.float32([-10, -100])}.items():
        assert_same(result.as_numpy(name), expected)


def test_a_large_body_may_be_chunked_or_labelled_as_a_form(serve):
    server = serve(models.scale())
    x = np.arange(20_000, dtype=np.float32).reshape(-1, 2)
    body = json.dumps(request(x=x)).encode()
    as_curl_sends_it = {"Content-Type": "application/x-www-form-urlencoded"}
    assert data_of(server.infer("scale", body, as_curl_sends_it)) == (2 * x).tolist()
    assert data_of(server.infer("scale", iter([body[:100], body[100:]]))) == (2 * x).tolist()


def test_inputs_may_follow_any_amount_of_other_json(serve):
    body = {"other": [{"a": {"b": 1}}] * 5000} | request(x=X) | {"parameters": {"binary_data_output": False}}
    assert data_of(serve(models.scale()).infer("scale", body)) == (2 * X).tolist()


def test_numbers_are_read_as_json_writes_them(serve):
    server = serve(models.echo())
    for datatype, text, expected in [
        (
            "FP64",
            "[1E+2, -1.5e-1, 1e-999, 5e-324, 123456789012345678901234567890]",
            [100, -0.15, 0, 5e-324, 1.2345678901234568e29],
        ),
        ("INT8", "[\n-128\t,\r1e2 , -0, 3.0, true ]", [-128, 100, 0, 3, 1]),
        ("BYTES", r'["]", "\\", "\"{", "\ud83d\ude00", ""]', ["]", "\\", '"{', "\U0001f600", ""]),
    ]:
        body = f'{{"inputs":[{{"data":{text},"shape":[5],"datatype":"{datatype}","n\\u0061me":"x"}}]}}'
        assert data_of(server.infer("echo", body)) == expected


def send_raw(server, model, content):
    """The status and the JSON, and the bytes after it."""
    with closing(server.submit(model, content, {"Inference-Header-Content-Length": "0"})) as connection:
        response = connection.getresponse()
        body = response.read()
    split = int(response.getheader("Inference-Header-Content-Length", len(body)))
    return response.status, json.loads(body[:split]), body[split:]


@pytest.mark.parametrize(
    ("declared", "shape"),
    [([2, 3], [2, 3]), (["n", 3], [2, 3]), ([3, "n"], [3, 2]), (["batch", "n", 2], [1, 3, 2]), (["n"], [6])],
)
def test_a_raw_request_is_the_elements_of_the_only_input(serve, declared, shape):
    x = np.arange(6, dtype=np.int16)
    server = serve(echo(x, shape=declared))
    status, answer, content = send_raw(server, "model", x.tobytes())
    described = {"name": "y", "datatype": "INT16", "shape": shape, "parameters": {"binary_data_size": 12}}
    assert (status, answer["outputs"], content) == (200, [described], x.tobytes())
    assert send_raw(server, "model", x.tobytes()[1:])[0] == 400


def test_a_raw_request_of_bytes_is_one_string(serve):
    server = serve(echo(np.array("", object), shape=[1]))
    assert send_raw(server, "model", b"\xff{")[2] == b"\2\0\0\0\xff{"


def test_a_raw_request_needs_a_model_that_says_the_rest(serve):
    for write, words in [
        (models.echo, "datatype and shape"),
        (models.counter, "datatype and shape"),
        (lambda: echo(X, shape=[2, "a", "b"]), "only one unknown dimension"),
        (lambda: echo(np.array("", object), shape=[2]), "one element"),
        (models.lookup, "one input, and this has 2"),
    ]:
        status, answer, _ = send_raw(serve(f"m={write()}"), "m", bytes(8))
        assert (status, words in answer["error"]) == (400, True), answer
