import json
from pathlib import Path

import numpy as np
import pytest
from onnx.helper import make_node

from tests.harness.program import declare, failure, feed, make_model, output, save


def bench(*arguments):
    return json.loads(output("bench", *arguments, "--json"))


def test_json_has_the_figures(model):
    report = bench(model, "--runs", "7", "--threads", "3")
    assert all(report[key] > 0 for key in ["load_ms", "first_run_ms", "median_ms", "peak_rss_mb"])
    assert report["min_ms"] <= report["median_ms"] <= report["p90_ms"]
    assert (report["runs"], report["threads"]) == (7, 3)
    assert report["inputs"] == {"x": "float32[1, 2]", "b": "float32[3]"}
    assert "profile" not in report


def test_takes_the_inputs_and_outputs_of_run(model):
    report = bench(model, *feed({"x": np.ones((5, 2), np.float32)}), "--output", "y")
    assert report["inputs"] == {"x": "float32[5, 2]"}
    assert report["runs"] >= 10


def test_random_integers_are_valid_indices():
    nodes = [make_node("Gather", ["table", "ids"], ["y"])]
    model = save(make_model(nodes, [declare("ids", [999], np.int64)], ["y"], {"table": np.float32([1, 2])}))
    assert bench(model, "--runs", "1")["inputs"] == {"ids": "int64[999]"}


def test_an_input_without_a_shape_must_be_given():
    model = save(make_model([make_node("Neg", ["x"], ["y"])], [declare("x", None)], ["y"]))
    assert "declares no shape for the input 'x'" in failure("bench", model)


def test_shape_sizes_a_random_input(model):
    assert bench(model, "--runs", "1", "--shape", "x=5,2")["inputs"] == {"x": "float32[5, 2]", "b": "float32[3]"}
    assert bench(model, "--runs", "1", "--shape", "4x2", "--output", "y")["inputs"] == {"x": "float32[4, 2]"}


def test_shape_serves_an_input_that_declares_none():
    model = save(make_model([make_node("Neg", ["x"], ["y"])], [declare("x", None)], ["y"]))
    assert bench(model, "--runs", "1", "--shape", "2,0,3")["inputs"] == {"x": "float32[2, 0, 3]"}


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--shape x=5,3", "[5, 3]"),
        ("--shape x=big", "expected a shape"),
        ("--shape 5,2", "say which input"),
        ("--shape prodct=1,3", "did you mean 'product'?"),
        ("--shape b=3 --output y", "'b', which is not an input that the outputs depend on"),
        ("--shape x=1,2 --input x=x.npy", "both a value and a --shape"),
    ],
)
def test_a_wrong_shape_is_refused(model, flags, words):
    assert words in failure("bench", model, *flags.split())


def test_a_typical_network_gets_tuned_kernels(network):
    steps = bench(network, "--profile", "--runs", "3")["profile"]
    assert all(
        step.keys() == {"node", "op", "kernel", "result", "median_ms", "flops", "gflops_per_s"} for step in steps
    )
    assert not [step for step in steps if ":ref" in step["kernel"]]
    products = [step["kernel"] for step in steps if "conv" in step["kernel"] or "matmul" in step["kernel"]]
    assert products
    assert not [kernel for kernel in products if kernel.startswith("plain:")]


def test_no_optimize_uses_plain_kernels(network):
    steps = bench(network, "--profile", "--runs", "1", "--no-optimize")["profile"]
    assert {step["kernel"].split(":")[0] for step in steps} == {"plain"}


def test_text_has_the_profile_and_the_summary(model):
    text = output("bench", model, "--runs", "4", "--profile", "--no-optimize")
    assert all(words in text for words in ["plain:matmul", "onnx.MatMul", "first run", "of 4 runs", "peak memory"])


def test_the_profile_counts_a_products_arithmetic(model):
    (step,) = bench(model, *feed({"x": np.ones((5, 2), np.float32)}), "--output", "product", "--profile")["profile"]
    assert step["flops"] == 2 * 5 * 2 * 3
    assert step["gflops_per_s"] == pytest.approx(step["flops"] / step["median_ms"] / 1e6)


def test_the_trace_has_an_event_for_each_step_in_order():
    name = 'a "b"\\\n</script>'
    nodes = [make_node("Softmax", ["x"], ["s"], name=name), make_node("MatMul", ["s", "s"], ["y"])]
    model = save(make_model(nodes, [declare("x", [64, 64])], ["y"]))
    output("bench", model, "--runs", "1", "--trace", "trace.json")
    first, second = json.loads(Path("trace.json").read_text())["traceEvents"]
    assert (first["name"], first["ph"], second["cat"]) == (name, "X", "onnx.MatMul")
    assert 0 <= first["ts"] < first["ts"] + first["dur"] <= second["ts"] + 1e-6
