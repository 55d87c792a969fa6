"""The command line of `flatrun serve`."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.harness.program import BINARY, failure, output
from tests.server import models
from tests.server.server import TSAN_OPTIONS

FLAGS = """--host --http-port --grpc-port --token-file --workers --max-queue --max-request-size --max-batch
           --batch-delay --device --precision --threads --no-optimize --memory-limit --timeout
           --allow-host --expose --max-in-flight"""


def test_help_names_every_flag():
    assert set(FLAGS.split()) <= set(output("serve", "--help").split())


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "MODEL"),
        ("m --http-port 65536", "--http-port"),
        ("m --grpc-port x", "--grpc-port"),
        ("m --workers 0", "--workers"),
        ("m --max-request-size 5X", "expected a size"),
        ("m --batch-delay 1", "--max-batch"),
        ("m --threads 0", "--threads"),
    ],
)
def test_wrong_usage_exits_with_2(line, words):
    assert words in failure("serve", *line.split(), status=2)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("absent.onnx", "absent.onnx: cannot open"),
        ("scale.onnx scale=op.onnx", "two models are named 'scale'"),
        ("a/b=scale.onnx", "without '/'"),
        ("op.onnx", "unsupported op"),
        ("scale.onnx --token-file empty", "empty: cannot read a token"),
        ("scale.onnx --token-file absent", "absent: cannot read a token"),
    ],
)
def test_a_failed_start_exits_with_1(line, words):
    models.scale()
    models.one_op("Unheard")
    Path("empty").touch()
    assert words in failure("serve", *line.split(), "--http-port", "0")


def test_models_are_named_by_their_stem_or_as_told_and_served_on_loopback(serve):
    server = serve(models.scale(), "--no-optimize", f"twice={models.scale()}", models.scale(path="lr=3.onnx"))
    assert [entry["name"] for entry in server.post("/v2/repository/index")[1]] == ["lr=3", "scale", "twice"]
    assert server.address.startswith("127.0.0.1:")


def test_a_port_in_use_is_an_error(serve, monkeypatch):
    monkeypatch.setenv("TSAN_OPTIONS", TSAN_OPTIONS)
    server = serve(models.scale(), with_grpc=True)
    for taken in [server.address, server.grpc_address]:
        port = taken.split(":")[1]
        assert f"cannot listen for HTTP on {taken}" in failure("serve", "scale.onnx", "--http-port", port)
        assert f"for gRPC on {taken}" in failure("serve", "scale.onnx", "--http-port", "0", "--grpc-port", port)


def test_a_missing_server_program_is_named():
    Path("lib").symlink_to(BINARY.parent.parent / "lib")  # where an installed one has its libraries
    Path("bin").mkdir()
    alone = shutil.copy(BINARY, Path.cwd() / "bin")
    done = subprocess.run([alone, "serve", "m"], capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert f"cannot start the server, which should be at {alone}-serve" in done.stderr
