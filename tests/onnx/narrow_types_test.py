"""The 2-bit, 4-bit and 8-bit float types, which a graph may have anywhere but at its inputs and outputs."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from tests.harness.program import assert_same, output, run, save
from tests.onnx.graphs import check, parse, refusal

INTEGERS = ["int4", "uint4", "int2", "uint2"]
FLOAT8S = ["float8e4m3fn", "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz"]
QUANTIZED = [*INTEGERS, *FLOAT8S, "float4e2m1"]
NUMBERS = np.float32([[1, -2, 3], [7, 0, -8]])


def code_of(name):
    return getattr(TensorProto, name.upper())


def narrow(name, values):
    return np.asarray(values).astype(helper.tensor_dtype_to_np_dtype(code_of(name)))


def with_codes(name, codes):
    bits = 8 if "8" in name else 4 if "4" in name else 2
    return (np.uint8(codes) & (2**bits - 1)).view(helper.tensor_dtype_to_np_dtype(code_of(name)))


def any_finite(name, *shape):
    values = with_codes(name, np.random.default_rng(shape).integers(0, 256, shape)).astype(np.float32)
    return narrow(name, np.where(np.isfinite(values), values, 0))


def model_with(source, **constants):
    model = parse(source, opset=25)
    model.graph.initializer.extend(numpy_helper.from_array(np.asarray(value), key) for key, value in constants.items())
    return model


def check_as_reference(model, **inputs):
    check(model, (inputs, ReferenceEvaluator(model).run(None, inputs)))


def widening(**constants):
    return model_with("g () => (float[] y) { y = Cast <to = 1> (w) }", **constants)


@pytest.mark.parametrize("name", [*QUANTIZED, "float8e8m0"])
def test_every_code_in_every_kind_of_storage(name):
    w = with_codes(name, np.arange(259).reshape(7, 37))
    model = widening(w=w)
    check(model, ({}, [w.astype(np.float32)]))
    stored = model.graph.initializer[0]
    stored.int32_data.extend(stored.raw_data)
    stored.ClearField("raw_data")
    assert_same(run(save(model), {})["y"], w.astype(np.float32))
    onnx.save(widening(w=w), "apart.onnx", save_as_external_data=True, size_threshold=0)
    assert_same(run("apart.onnx", {})["y"], w.astype(np.float32))


@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (1,)])
def test_the_smallest_tensors(shape):
    check(widening(w=narrow("int4", np.full(shape, -3))), ({}, [np.full(shape, -3, np.float32)]))


def test_weights_stay_packed_in_a_converted_file_and_are_unpacked_while_planning():
    model = model_with(
        "g (float[1,512] x) => (float[] y) { t = Transpose (w)  v = Cast <to = 1> (t)  y = MatMul (x, v) }",
        w=any_finite("int2", 256, 512),
    )
    check_as_reference(model, x=np.ones((1, 512), np.float32))
    assert Path("converted.fb").stat().st_size < 256 * 512 / 4 + 4096
    assert json.loads(output("inspect", "converted.fb", "--json"))["parameter_bytes"] == 256 * 512 / 4
    assert "unpack" not in output("inspect", "converted.fb", "--optimized")


@pytest.mark.parametrize("name", ["float8e4m3fn", "int4"])
def test_a_gather_unpacks_only_its_rows(name):
    model = model_with(
        "g (int64[3] i) => (float[] y) { table = DequantizeLinear <axis = 0> (w, s, z)  y = Gather (table, i) }",
        w=any_finite(name, 300, 24),
        s=np.linspace(1, 2, 300, dtype=np.float32),
        z=narrow(name, np.zeros(300)),
    )
    check_as_reference(model, i=np.int64([7, -1, 0]))
    assert "unpack" in output("inspect", "model.onnx", "--optimized")


def test_constants_in_subgraphs_and_functions():
    model = parse(
        """g (float[3] x, bool c) => (float[] y) <float one = {1}> {
            z = If (c) <then_branch = a () => (int4[] r) { r = Identity (w) },
                        else_branch = b () => (int4[] r) { r = acme.Zero () }>
            q = QuantizeLinear (x, one, z)  y = Cast <to = 1> (q)
        }
        <domain: "acme", opset_import: ["" : 21]>
        Zero () => (z) { z = Constant <value = float {0}> () }"""
    )
    model.graph.node[0].attribute[0].g.initializer.append(numpy_helper.from_array(narrow("int4", -2), "w"))
    model.functions[0].node[0].attribute[0].t.CopyFrom(numpy_helper.from_array(narrow("int4", 3)))
    x = np.float32([-20, 1, 20])
    check(model, ({"x": x, "c": True}, [np.float32([-8, -1, 7])]), ({"x": x, "c": False}, [np.float32([-8, 4, 7])]))


def test_a_loop_carries_the_type():
    model = model_with(
        """g (float x) => (float[] y) <int64 n = {3}, float one = {1}> {
            last, all = Loop (n, , w) <body = b (i, go, uint4[] z) => (go, uint4[] q, uint4[] q) {
                q = QuantizeLinear (x, one, z)
            }>
            y = DequantizeLinear (all, one, last)
        }""",
        w=narrow("uint4", 1),
    )
    check(model, ({"x": np.float32(6)}, [np.float32([-8, -2, 0])]))


def test_a_weight_may_be_listed_as_an_input():
    model = model_with("g (int4[2,3] w) => (float[] y) { y = Cast <to = 1> (w) }", w=narrow("int4", NUMBERS))
    check(model, ({}, [NUMBERS]))


@pytest.mark.parametrize("name", QUANTIZED)
@pytest.mark.parametrize(
    ("attributes", "shape"),
    [
        ("axis = 1", (1,)),
        ("axis = 0", (9,)),
        ("axis = 0, block_size = 4", (3, 21)),
        ("axis = 1, block_size = 16", (9, 2)),
    ],
)
def test_quantising_and_dequantising(name, attributes, shape):
    random = np.random.default_rng(0)
    model = model_with(
        f"""g (float[9,21] x) => (float[] y, float[] v) {{
            q = QuantizeLinear <{attributes}> (x, s, z)  y = DequantizeLinear <{attributes}> (q, s, z)
            t = Transpose (w)  v = DequantizeLinear <{attributes}> (t, s, z)
        }}""",
        w=any_finite(name, 21, 9),
        s=np.float32(2.0 ** random.integers(-3, 2, shape)),
        z=any_finite(name, *shape) if name in INTEGERS else narrow(name, np.zeros(shape)),
    )
    check_as_reference(model, x=np.float32(random.integers(-40, 40, (9, 21)) / 4))


def test_output_dtype_alone_gives_the_type():
    model = parse(
        f"""g (float16[4] x) => (float16[] y) {{
            two = Constant <value_float = 2.0> ()  s = CastLike (two, x)
            q = QuantizeLinear <output_dtype = {TensorProto.UINT4}> (x, s)  y = DequantizeLinear (q, s)
        }}"""
    )
    check(model, ({"x": np.float16([-5, 3, 5, 99])}, [np.float16([0, 4, 4, 30])]))


@pytest.mark.parametrize("name", FLOAT8S)
@pytest.mark.parametrize("saturate", [0, 1])
def test_rounding_to_8_bit_floats(name, saturate):
    model = model_with(
        f"""g (float[n] x) => (float[] a, float[] b, float[] c) <float one = {{1}}> {{
            p = Cast <to = {code_of(name)}, saturate = {saturate}> (x)  a = Cast <to = 1> (p)
            q = CastLike <saturate = {saturate}> (x, z)  b = CastLike (q, x)
            r = QuantizeLinear <saturate = {saturate}> (x, one, z)  c = DequantizeLinear (r, one, z)
        }}""",
        z=narrow(name, 0),
    )
    # Every bfloat16, which includes each tie, and the floats next to it.
    x = ((np.arange(2**16) << 16)[:, None] + [-1, 0, 1]).astype(np.uint32).view(np.float32).ravel()
    values = with_codes(name, np.arange(256)).astype(np.float32)
    largest = values[np.isfinite(values)].max()
    with np.errstate(invalid="ignore"):
        expected = narrow(name, np.clip(x, -largest, largest) if saturate else x).astype(np.float32)
    for flags in [], ["--no-optimize"]:
        for found in run(save(model), {"x": x}, *flags).values():
            assert_same(found, expected)
            assert_same(np.signbit(found[found == 0]), np.signbit(expected[expected == 0]))


def test_4_bit_floats_with_a_power_of_two_for_each_block():
    model = model_with(
        "g () => (float[] y) { y = DequantizeLinear <block_size = 2, output_dtype = 1> (w, s) }",
        w=narrow("float4e2m1", [[0.5, -6, 1.5]]),
        s=narrow("float8e8m0", [[0.25, 8]]),
    )
    check(model, ({}, [np.float32([[0.125, -1.5, 12]])]))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("g (int4[2] x) => (y) { y = Cast <to = 1> (x) }", "the input 'x' is int4"),
        ("g () => (int4[] y) { y = Identity (w) }", "the output 'y' is int4"),
        ("g () => (y) { y = Add (w, w) }", "onnx.Add on int4"),
        ("g () => (y) { v = Transpose (w)  y = BitCast <to = 2> (v) }", "onnx.BitCast on int4"),
        ("g () => (y) <float s = {1}, int8 z = {0}> { y = DequantizeLinear (w, s, z) }", "the zero point 'z'"),
        ("g () => (y) <float s = {1}> { y = QuantizeLinear <output_dtype = 3> (s, s, w) }", "the zero point 'w'"),
    ],
)
def test_refusals(source, cause):
    assert cause in refusal(model_with(source, w=narrow("int4", NUMBERS)))
