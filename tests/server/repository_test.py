"""Loading, replacing and unloading models over HTTP, and the token that they need."""

import base64
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from threading import Event
from urllib.parse import quote

import numpy as np
import onnx
import pytest
from tritonclient.utils import InferenceServerException

from tests.server import models
from tests.server.server import BEARER, TOKEN, data_of, receive, request, wait_until

LOAD, UNLOAD = (f"/v2/repository/models/scale/{verb}" for verb in ["load", "unload"])


def factor(server, model="scale", width=2):
    (value,) = set(data_of(server.infer(model, request(x=np.ones((1, width), np.float32))))[0])
    return value


def upload(content, key="file:1/model.onnx"):
    return {"parameters": {key: base64.b64encode(content).decode()}}


def test_changes_are_off_without_a_token(serve):
    server = serve(models.scale())
    for path in [LOAD, UNLOAD]:
        for headers in [{}, BEARER, {"Authorization": "Bearer "}]:
            assert server.post(path, headers=headers)[0] == 403
    assert factor(server) == 2


def test_changes_need_the_token(serve):
    Path("token").write_text(f"{TOKEN}\n")
    server = serve(models.scale(), "--token-file", "token", token="overruled")
    for wrong in [
        "",
        TOKEN,
        "Bearer",
        "Bearer overruled",
        f"Bearer {TOKEN[:-1]}",
        f"Bearer {TOKEN * 2}",
        f"Digest {TOKEN}",
    ]:
        assert [server.post(path, headers={"Authorization": wrong})[0] for path in [LOAD, UNLOAD]] == [401, 401]
    assert factor(server) == 2
    assert server.post(UNLOAD, headers={"authorization": f"bearer {TOKEN}"})[0] == 200
    assert TOKEN not in server.log()


def test_a_token_is_compared_as_it_is_sent(serve):
    for token, wrong in [("a%41%2", "aA%2"), ("aA", "a%41"), ("%25", "%"), ("%u0041", "A")]:
        server = serve(models.scale(), token=token)
        assert [server.post(LOAD, headers={"Authorization": f"Bearer {each}"})[0] for each in [token, wrong]] == [
            200,
            401,
        ]


def test_tritonclient_loads_uploads_and_unloads(serve):
    server = serve(models.scale(), token=TOKEN)
    with server.triton() as client:

        def states():
            return {entry["name"]: entry["state"] for entry in client.get_model_repository_index()}

        client.load_model(
            "new", BEARER, config="{}", files={"file:1/m": Path(models.scale(5, "new.onnx")).read_bytes()}
        )
        assert (factor(server), factor(server, "new"), states()) == (2, 5, {"scale": "READY", "new": "READY"})
        client.unload_model("new", BEARER)
        client.unload_model("scale", BEARER)
        assert (states(), client.is_model_ready("scale")) == ({"scale": "UNAVAILABLE"}, False)
        assert server.post("/v2/repository/index", {"ready": True}) == (200, [])
        with pytest.raises(InferenceServerException, match="no model named 'new'"):
            client.unload_model("new", BEARER)
        models.scale(3)
        client.load_model("scale", BEARER)
        assert factor(server) == 3


def test_an_upload_may_have_line_breaks_and_no_padding(serve):
    content = Path(models.scale(5)).read_bytes()
    server = serve(token=TOKEN)
    for encoded in [base64.encodebytes(content), base64.b64encode(content).rstrip(b"=")]:
        assert server.post(LOAD, {"parameters": {"file:m": encoded.decode()}}, BEARER)[0] == 200
        assert factor(server) == 5


def test_a_path_that_a_client_names_is_never_read_or_written(serve):
    server = serve(models.scale(), token=TOKEN)
    other = Path(models.scale(5, "other.onnx")).absolute()
    for name in ["other", "other.onnx", quote(str(other), safe="")]:
        assert server.post(f"/v2/repository/models/{name}/load", headers=BEARER)[0] == 404
    assert server.post(LOAD, upload(b"", f"file:{other}"), BEARER)[0] == 400
    onnx.save(onnx.load(other), "split.onnx", save_as_external_data=True, location="weights", size_threshold=0)
    assert server.post(LOAD, upload(Path("split.onnx").read_bytes()), BEARER)[0] == 400
    assert factor(server) == 2
    assert server.post(LOAD, upload(other.read_bytes(), "file:written.onnx"), BEARER)[0] == 200
    assert not Path("written.onnx").exists()
    assert factor(serve("split.onnx", token=TOKEN), "split") == 5


def test_a_failed_replacement_keeps_the_model(serve):
    server = serve(models.scale(), token=TOKEN)
    Path("scale.onnx").write_bytes(b"GGUF")
    for body, words in [
        (None, "scale.onnx: not a FlatGraph"),
        (upload(Path(models.one_op("Unheard")).read_bytes()), "unsupported op"),
        ({"parameters": {"file:a": "?"}}, "base64"),
        ({"parameters": {"file:a": "", "file:b": ""}}, "one file"),
    ]:
        status, answer = server.post(LOAD, body, BEARER)
        assert (status, words in answer["error"], factor(server)) == (400, True, 2), answer


@pytest.mark.parametrize("token", ["", TOKEN])
def test_overwriting_the_file_does_not_touch_the_loaded_model(serve, token):
    server = serve(models.scale(width=10_000), "--expose", "factor", token=token)
    Path("scale.onnx").write_bytes(b"")
    assert data_of(server.infer("scale", {"inputs": [], "outputs": [{"name": "factor"}]})) == [2] * 10_000


def test_replacing_under_load_fails_no_request(serve):
    server = serve(models.scale(1), "--max-batch", 4, token=TOKEN)
    done, seen = Event(), set()

    def keep_asking():
        factors = []
        while not done.is_set():
            factors.append(factor(server))
            seen.add(factors[-1])
        return factors

    with ThreadPoolExecutor(4) as pool:
        clients = [pool.submit(keep_asking) for _ in range(4)]
        try:
            for value in range(2, 12):
                models.scale(value)
                assert server.post(LOAD, headers=BEARER)[0] == 200
                wait_until(lambda value=value: value in seen)
        finally:
            done.set()
    assert all(client.result() == sorted(client.result()) for client in clients)


def test_a_queued_request_outlives_its_model(serve):
    server = serve(models.scale(), models.counter(), "--workers", 1, token=TOKEN)
    with closing(server.submit("counter", request(limit=models.FOREVER))):
        server.wait_for(running=1, queued=0)
        waiting = server.submit("scale", request(x=np.float32([[1, 2]])))
        server.wait_for(running=1, queued=1)
        assert server.post(UNLOAD, headers=BEARER)[0] == 200
    assert data_of(receive(waiting)) == [[2, 4]]


def test_a_hostile_name_stays_text(serve):
    server = serve(token=TOKEN)
    name = 'a"} 1\nflatrun: \\ \x1b[2J{}%s ż'
    body = upload(Path(models.scale()).read_bytes())
    assert server.post(f"/v2/repository/models/{quote(name)}/load", body, BEARER)[0] == 200
    assert server.infer(name, request(x=np.float32([[1, 2]])))[1]["model_name"] == name
    assert [entry["name"] for entry in server.post("/v2/repository/index")[1]] == [name]
    assert server.metric("requests_total", model=name) == 1
    assert server.log() == "flatrun: loaded model 'a\"} 1\\x0aflatrun: \\ \\x1b[2J{}%s ż'\n"
    for unfit in ["%ff", "a" * 256, ""]:
        assert server.post(f"/v2/repository/models/{unfit}/load", body, BEARER)[0] == 400


def test_metrics_have_series_for_loaded_models_only(serve):
    server = serve(models.scale(), token=TOKEN)
    factor(server)
    server.infer("scale", {})
    for name in ["a", "b", "c"]:
        server.infer(name, {})
    counts = [each for each in server.samples() if each.name == "flatrun_requests_total"]
    assert {(each.labels["model"], each.labels["protocol"], each.labels["status"], each.value) for each in counts} == {
        ("scale", "http", "ok", 1),
        ("scale", "http", "bad_request", 1),
        ("", "http", "not_found", 3),
    }
    for histogram in ["request_duration_seconds", "queue_duration_seconds", "batch_size"]:
        assert server.metric(f"{histogram}_count", model="scale") == 1
    server.post(UNLOAD, headers=BEARER)
    assert not any(each.labels.get("model") for each in server.samples())
