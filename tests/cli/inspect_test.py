import json
import re
from pathlib import Path

import numpy as np
import pydot
import pytest
from onnx.helper import make_node

from tests.harness.program import declare, failure, feed, make_model, output, save

ODD = 'a "b"\\\n\x1b[2J&{}'


@pytest.fixture
def odd_model(empty_folder):
    """Has an unsupported op, control characters in a name, and a name that is not UTF-8."""
    path = Path(save(make_model([make_node("Vanish", [ODD], ["@@@@"], name=ODD)], [declare(ODD, [None])], ["@@@@"])))
    path.write_bytes(path.read_bytes().replace(b"@@@@", b"y\xff\xfey"))
    return path


def test_text(model):
    assert output("inspect", model).splitlines() == [
        "inputs:",
        "  x  float32[batch, 2]",
        "  b  float32[3]",
        "outputs:",
        "  z",
        "  y",
        "parameters: 6 in 1 tensor, 24 B",
        "planned memory: 0 B working, 24 B of results",
        "nodes: 3",
        "  1  onnx.Add",
        "  1  onnx.MatMul",
        "  1  onnx.Relu",
    ]


def test_json(model):
    report = json.loads(output("inspect", model, "--json"))
    x = {"name": "x", "dtype": "float32", "shape": [-1, 2], "axis_names": ["batch", ""], "has_value": False}
    assert report["inputs"][0] == x
    assert [(info["name"], info["dtype"]) for info in report["outputs"]] == [("z", None), ("y", None)]
    assert report["nodes"][0] == {"name": "product", "op": "onnx.MatMul", "inputs": ["x", "w"], "outputs": ["product"]}
    assert (report["parameters"], report["unsupported_ops"]) == (6, [])


def test_dot_has_the_edges(model):
    dot = output("inspect", model, "--dot")
    titles = dict(re.findall(r'(v\d+) \[label="(?:onnx\.)?(\w+)', dot))
    edges = {f"{titles[tail]}>{titles[head]}" for tail, head in re.findall(r"(v\d+) -> (v\d+)", dot)}
    assert edges == {"x>MatMul", "MatMul>Relu", "Relu>Add", "b>Add", "Add>z", "Relu>y"}


def test_text_escapes_control_characters(odd_model):
    text = output("inspect", odd_model)
    assert r'a "b"\\x0a\x1b[2J&{}  float32[?]' in text
    assert "onnx.Vanish  unsupported" in text


def test_json_keeps_odd_names(odd_model):
    report = json.loads(output("inspect", odd_model, "--json"))
    assert report["inputs"][0]["name"] == ODD
    assert report["unsupported_ops"] == ["onnx.Vanish"]


def test_dot_quotes_odd_names(odd_model):
    first, *statements, last = output("inspect", odd_model, "--dot").splitlines()
    assert (first, last, len(statements)) == ("digraph model {", "}", 5)
    for statement in statements:
        assert re.fullmatch(r'  v\d+ (-> v\d+|\[label="([^"\\]|\\.)*", [a-z=, ]+\]);', statement)


def test_graphviz_syntax_survives_odd_names(odd_model):
    (graph,) = pydot.graph_from_dot_data(output("inspect", odd_model, "--dot"))
    assert (len(graph.get_nodes()), len(graph.get_edges())) == (3, 2)


def test_the_optimised_graph_shows_what_was_fused(network):
    before, after = (
        pydot.graph_from_dot_data(output("inspect", network, "--dot", *flags))[0] for flags in ([], ["--optimized"])
    )
    assert "Relu" in before.to_string()
    assert "relu" not in after.to_string().lower()
    assert "Add" in before.to_string()
    assert "Add" not in after.to_string()
    connected = {end for edge in after.get_edges() for end in (edge.get_source(), edge.get_destination())}
    assert connected == {node.get_name() for node in after.get_nodes()}


def test_planned_memory_follows_the_shape_and_suffices(network):
    def planned(*flags):
        return json.loads(output("inspect", network, "--json", *flags))["planned_memory"]

    one, many = planned(), planned("--shape", "64x3x32x32")
    assert (one["result_bytes"], many["result_bytes"]) == (40, 64 * 40)
    assert many["working_bytes"] > 64 * 16 * 16 * 16 * 4 > one["working_bytes"] > 0
    inputs = feed({"image": np.ones((64, 3, 32, 32), np.float32)})
    assert "memory limit" in failure("run", network, *inputs, "--memory-limit", str(many["working_bytes"] - 1))
    assert "logits" in output("run", network, *inputs, "--memory-limit", str(many["working_bytes"] + 200_000))
    assert "expected the shape" in failure("inspect", network, "--shape", "image=1,2")


def test_the_plan_says_where_it_needs_data():
    nodes = [make_node("NonZero", ["x"], ["where"]), make_node("Neg", ["where"], ["y"])]
    report = json.loads(output("inspect", save(make_model(nodes, [declare("x", [4])], ["y"])), "--json"))
    assert report["planned_memory"]["stops_at"] == "where"
