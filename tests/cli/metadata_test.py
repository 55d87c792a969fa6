import json

import pytest
from onnx import helper

from tests.harness.program import declare, make_model, output, save


def negation(notes):
    model = make_model([helper.make_node("Neg", ["x"], ["y"])], [declare("x", [1])], ["y"])
    helper.set_model_props(model, notes)
    return model


def shown(model):
    return output("inspect", save(model)).partition("metadata:\n")[2].partition("parameters: ")[0].splitlines()


@pytest.mark.parametrize("path", ["model.onnx", "once.fb", "twice.fb"])
def test_convert_keeps_all_that_describes_the_model(path):
    notes = {"names": "{0: 'cat'}", "empty": "", "long": "é" * 5000}
    model = negation(notes)
    model.producer_name, model.producer_version, model.domain = "pytorch", "2.1", "com.acme"
    model.model_version, model.doc_string, model.graph.doc_string = 7, "Negates.", "One node."
    model.graph.metadata_props.add(key="signature", value="x -> y")
    output("convert", save(model), "once.fb")
    output("convert", "once.fb", "twice.fb")
    assert json.loads(output("inspect", path, "--json"))["metadata"] == notes | {
        "onnx:producer_name": "pytorch",
        "onnx:producer_version": "2.1",
        "onnx:domain": "com.acme",
        "onnx:model_version": "7",
        "onnx:doc_string": "Negates.",
        "onnx:graph_name": "test",
        "onnx:graph_doc_string": "One node.",
        "onnx:graph:signature": "x -> y",
    }


def test_text_is_short_and_safe_for_a_terminal():
    lines = shown(negation({"a": "one\n\x1b[2Jtwo", "b": "x" + "é" * 5000, "c" * 5000: "3"}))
    assert [line.split() for line in lines] == [
        ["a", r"one\x0a\x1b[2Jtwo"],
        ["b", "x" + "é" * 39 + "..."],
        ["c" * 40 + "...", "3"],
    ]


def test_text_counts_the_entries_that_it_leaves_out():
    lines = shown(negation({f"key{index:03}": "value" for index in range(100)}))
    assert lines[-2:] == ["  key019  value", "  and 80 more, which --json shows"]
