"""Where an ONNX model's data files may lie."""

import hashlib
import os
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto
from onnx.helper import make_node

from tests.harness.program import assert_same, failure, make_model, output, run

VALUES = np.float32([1, 2, 3])
DATA = bytes(5) + VALUES.tobytes()


def model_bytes(**entries):
    """A model whose output `y` is the VALUES in data.bin."""
    tensor = TensorProto(name="w", dims=[3], data_type=TensorProto.FLOAT, data_location=TensorProto.EXTERNAL)
    for key, value in {"location": "data.bin", "offset": 5, **entries}.items():
        tensor.external_data.add(key=key, value=str(value))
    return make_model([make_node("Identity", ["w"], ["y"])], [], ["y"], {"w": tensor}).SerializeToString()


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content)
    return path


def link(path, target):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).symlink_to(os.path.relpath(target, Path(path).parent))
    return path


def external(**entries):
    write("folder/data.bin", DATA)
    return write("folder/model.onnx", model_bytes(**entries))


SNAPSHOT = "hub/models--acme--net/snapshots/main/onnx"


def shared_path(content, cache="hub"):
    digest = hashlib.sha256(content).hexdigest()
    return f"{cache}/blobs/{digest[:2]}/{digest}"


def download(name, content, is_shared):
    """As huggingface_hub lays out its cache."""
    blob = f"hub/models--acme--net/blobs/{hashlib.sha1(content).hexdigest()}"
    if is_shared:
        link(blob, write(shared_path(content), content))
    else:
        write(blob, content)
    return link(f"{SNAPSHOT}/{name}", blob)


def test_external_data_is_found_beside_the_model_and_absorbed_by_convert():
    model = external(length=12)
    assert_same(run(model, {})["y"], VALUES)
    output("convert", model, "out.fb")
    Path("folder/data.bin").unlink()
    assert_same(run("out.fb", {})["y"], VALUES)


def test_a_model_and_its_data_may_both_be_links_into_a_cache():
    link("folder/data.bin", write("data.blob", DATA))
    assert_same(run(link("folder/model.onnx", write("model.blob", model_bytes())), {})["y"], VALUES)


@pytest.mark.parametrize("model_is_shared", [False, True])
@pytest.mark.parametrize("data_is_shared", [False, True])
def test_hugging_faces_cache(model_is_shared, data_is_shared):
    download("data.bin", DATA, data_is_shared)
    model = download("model.onnx", model_bytes(), model_is_shared)
    assert_same(run(model, {})["y"], VALUES)
    assert_same(run(model.replace("hub", link("elsewhere", "hub")), {})["y"], VALUES)


@pytest.mark.parametrize("model_is_shared", [False, True])
@pytest.mark.parametrize(
    "target",
    ["secret", "hub/token", "hub/blobs/ab/secret", "hub/models--acme--other/blobs/a", shared_path(DATA, "far")],
)
def test_a_link_in_the_cache_leads_to_no_other_file(model_is_shared, target):
    link(f"{SNAPSHOT}/data.bin", link("hub/models--acme--net/blobs/data", write(target, DATA)))
    assert "outside the model's folder" in failure("run", download("model.onnx", model_bytes(), model_is_shared))


def test_a_model_from_elsewhere_does_not_reach_into_the_cache():
    link("folder/data.bin", write(shared_path(DATA), DATA))
    assert "outside the model's folder" in failure("run", write("folder/model.onnx", model_bytes()))


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"location": "absent.bin"}, "external data 'absent.bin': cannot open"),
        ({"location": "x" * 300}, "cannot open"),
        ({"offset": 6}, "it is truncated"),
        ({"offset": 2**64 - 1}, "it is truncated"),
        ({"offset": -1}, "'-1' is not an offset"),
        ({"length": 8}, "float32[3] needs 12 bytes of data, found 8"),
    ],
)
def test_bad_external_data(entries, cause):
    assert cause in failure("run", external(**entries))


@pytest.mark.parametrize("location", ["../other.bin", "sub/../../other.bin", "{here}/other.bin", "link.bin"])
def test_external_data_must_lie_in_the_models_folder(location):
    model = external(location=location.format(here=Path.cwd()))
    link("folder/link.bin", write("other.bin", bytes(64)))
    assert "outside the model's folder" in failure("run", model)


@pytest.mark.parametrize("name", ["model.onnx", "data.bin"])
@pytest.mark.parametrize("target", ["folder/{}", "./folder/../folder/{}", "alias/{}", "symbolic", "hard"])
def test_convert_replaces_neither_the_model_nor_its_data(name, target):
    model, file = external(), Path("folder", name)
    before = file.read_bytes()
    link("alias", "folder")
    link("symbolic", file)
    os.link(file, "hard")
    assert "the model was read from this file" in failure("convert", model, target.format(name))
    assert file.read_bytes() == before
