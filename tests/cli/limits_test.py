"""Small files that ask for too much. Each must be refused within a cap on memory and processor time."""

import io
import resource
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper

from tests.harness.program import declare, echo, failure, make_model, output, save
from tests.onnx.graphs import parse
from tests.server import flat


def cap(gigabytes):
    resource.setrlimit(resource.RLIMIT_DATA, (int(gigabytes * 2**30),) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


def refusal(*arguments, gigabytes=1):
    return failure("run", *arguments, "--threads", "1", preexec_fn=lambda: cap(gigabytes))


def npy_header(shape):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f4", "fortran_order": False, "shape": shape})
    return header.getvalue()


@pytest.mark.parametrize(
    "node",
    [
        "y = ConstantOfShape (shape)",
        "y = Expand (x, shape)",
        "y = Tile (x, shape)",
        "y = Range (zero, count, one)",
        "y = OneHot (zero, count, pair)",
        "y = HannWindow (count)",
    ],
)
def test_a_tensor_of_400_gb(node):
    constants = "int64[1] shape = {100000000000}, int64 count = {100000000000}, int64 zero = {0}, int64 one = {1}"
    model = save(parse(f"g () => (float[] y) <{constants}, float[1] x = {{1}}, float[2] pair = {{0, 1}}> {{ {node} }}"))
    assert "out of memory" in refusal(model)
    assert "memory limit" in refusal(model, "--memory-limit", "64M")


def test_a_stored_tensor_that_claims_400_gb():
    weights = onnx.TensorProto(name="w", data_type=onnx.TensorProto.FLOAT, dims=[10**11], raw_data=bytes(4))
    assert "'w'" in refusal(save(make_model([helper.make_node("Neg", ["w"], ["y"])], [], ["y"], {"w": weights})))
    Path("x.npy").write_bytes(npy_header((10**11,)) + bytes(4))
    assert "x.npy: " in refusal(echo(np.float32(0)), "--input", "x.npy")


def test_a_zip_bomb():
    with zipfile.ZipFile("bomb.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", npy_header((2**20,)) + bytes(2**22))
        entry = archive.infolist()[0]
        for index in range(2000):  # each name stands for the same compressed bytes
            archive.filelist.append(zipfile.ZipInfo(f"{index}.npy"))
            for field in "header_offset", "CRC", "compress_type", "compress_size", "file_size":
                setattr(archive.filelist[-1], field, getattr(entry, field))
    assert "bomb.npz: " in refusal(echo(np.float32(0)), "--inputs", "bomb.npz")
    assert "out of memory" not in refusal("model.onnx", "--inputs", "bomb.npz")


def test_a_flatbuffer_that_repeats_one_table():
    names = ["n" * 1000] * 1000
    Path("bomb.fb").write_bytes(flat.finish({2: [{0: np.int32(1), 1: "node", 15: names}] * 5000}))
    assert "its parts overlap" in refusal("bomb.fb")


def test_functions_that_double_at_each_level():
    header = '<domain: "acme", opset_import: ["" : 21, "acme" : 1]>'
    functions = [f"{header} F{i} (a) => (c) {{ b = acme.F{i + 1} (a)  c = acme.F{i + 1} (b) }}" for i in range(40)]
    last = f"{header} F40 (a) => (b) {{ b = Neg (a) }}"
    model = parse("\n".join(["g (float x) => (float y) { y = acme.F0 (x) }", *functions, last]))
    assert "functions expand" in refusal(save(model), "--input", "1", gigabytes=2)


def test_a_cycle():
    model = parse("g (float x) => (float y) { a = Add (x, y)  y = Neg (a) }")
    assert "cycle" in refusal(save(model), "--input", "1")


def test_a_rank_over_32():
    assert "32" in refusal(echo(np.float32(0)), "--input", "[" * 33 + "1" + "]" * 33)


def test_branches_nested_too_deep():
    """Built as bytes, since protobuf's own parsers stop long before."""

    def field(number, content):
        size, length = len(content), b""
        while size >= 128:
            size, length = size >> 7, length + bytes([size & 127 | 128])
        return bytes([number << 3 | 2]) + length + bytes([size]) + content

    graph = b""
    for _ in range(5000):
        graph = field(1, field(4, b"If") + field(5, field(1, b"then_branch") + field(6, graph)))
    Path("deep.onnx").write_bytes(b"\x08\x0a" + field(7, graph))
    assert "deep.onnx: " in refusal("deep.onnx")


def test_a_chain_of_a_million_nodes_runs():
    model = make_model([], [declare("0", [])], ["1000001"])
    for index in range(1_000_001):
        model.graph.node.add(op_type="Neg", input=[str(index)], output=[str(index + 1)])
    assert output("run", save(model), "--input", "2", "--threads", "1", preexec_fn=lambda: cap(4)).endswith("\n-2\n")


def test_an_endless_loop():
    model = parse("""g (float x) => (float y) <bool go = {1}> {
        y = Loop ("", go, x) <body = b (int64 i, bool c, float s) => (bool c, float t) { t = Neg (s) }>
    }""")
    assert "timeout" in refusal(save(model), "--input", "1", "--timeout", "0.2")


def test_one_kernel_that_would_take_minutes():
    model = parse("""g (float x) => (float[] y) <int64[4] wide = {1, 1, 4000, 4000}, int64[4] less = {1, 1, 500, 500}> {
        image = Expand (x, wide)  filter = Expand (x, less)  y = Conv (image, filter)
    }""")
    assert "timeout" in refusal(save(model), "--input", "1", "--timeout", "0.2", "--no-optimize")


@pytest.mark.parametrize("element", ["Add (g, f)", "Identity (f)"])
def test_a_loop_that_keeps_small_results_for_ever(element):
    model = parse(f"""g () => (float[] y) <bool yes = {{1}}, float f = {{1}}> {{
        y = Loop ("", yes) <body = b (int64 i, bool c) => (bool d, float e) {{
            d = Identity (c)  g = Cast <to = 1> (i)  e = {element} }}>
    }}""")
    assert "memory limit" in refusal(save(model), "--memory-limit", "50M", gigabytes=0.125)


def test_a_tensor_cut_into_millions_of_pieces():
    model = parse("""g () => (int64 y) <int64[1] shape = {20000000}> {
        x = ConstantOfShape <value = uint8[1] {1}> (shape)  s = SplitToSequence (x)  y = SequenceLength (s)
    }""")
    assert "memory limit" in refusal(save(model), "--memory-limit", "50M", gigabytes=0.125)


def test_a_string_that_doubles_for_ever():
    model = parse("""g () => (string y) <bool yes = {1}, string text = {"ab"}> {
        y = Loop ("", yes, text) <body = b (int64 i, bool c, string s) => (bool d, string t) {
            d = Identity (c)  t = StringConcat (s, s) }>
    }""")
    assert "memory limit" in refusal(save(model), "--memory-limit", "16M", gigabytes=0.25)
