import json
from pathlib import Path

import numpy as np
import pytest
from onnx.helper import make_node

from tests.harness.program import declare, failure, make_model, output, save

VOCABULARY, WIDTH = 5, 4


def language_model(*extra_inputs):
    """Each position's logits come from the mean of the embeddings in the cache, and from any extra inputs."""
    nodes = [
        make_node("Gather", ["table", "input_ids"], ["embedded"]),
        make_node("Concat", ["past_key_values.0.key", "embedded"], ["present.0.key"], axis=1),
        make_node("ReduceMean", ["present.0.key"], ["summary"], axes=[1]),
        make_node("Sum", ["embedded", "summary", *extra_inputs], ["hidden"]),
        make_node("MatMul", ["hidden", "head"], ["logits"]),
    ]
    inputs = [
        declare("input_ids", ["batch", "tokens"], np.int64),
        declare("past_key_values.0.key", ["batch", "past", WIDTH]),
        *(declare(name, [WIDTH]) for name in extra_inputs),
    ]
    table = np.random.default_rng(0).standard_normal((VOCABULARY, WIDTH), np.float32)
    return save(make_model(nodes, inputs, ["logits", "present.0.key"], {"table": table, "head": table.T}, 17))


def bench(*arguments):
    return json.loads(output("bench", *arguments, "--json"))


def test_json_has_the_figures():
    report = bench(language_model(), "--prompt-tokens", "7", "--new-tokens", "3", "--runs", "2", "--threads", "3")
    assert all(report[key] > 0 for key in ["load_ms", "first_token_ms", "prompt_tokens_per_s", "peak_rss_mb"])
    assert [report[key] for key in ["prompt_tokens", "new_tokens", "runs", "threads"]] == [7, 3, 2, 3]
    assert len(report["token_ms"]) == 3
    assert report["tokens_per_s"] == pytest.approx(1000 / np.median(report["token_ms"]))
    assert "profile" not in report


def test_the_lengths_have_defaults():
    report = bench(language_model(), "--generate", "--runs", "1")
    assert (report["prompt_tokens"], report["new_tokens"]) == (128, 64)


def test_the_profiles_show_a_cache_that_grows():
    flags = "--prompt-tokens", "7", "--new-tokens", "3", "--runs", "1", "--profile", "--no-optimize"
    report = bench(language_model(), *flags)
    assert f"float32[1, 7, {WIDTH}]" in [step["result"] for step in report["prompt_profile"]]
    assert f"float32[1, 10, {WIDTH}]" in [step["result"] for step in report["profile"]]


def test_text_has_the_profiles_and_the_summary():
    text = output("bench", language_model(), "--prompt-tokens", "7", "--new-tokens", "3", "--runs", "2", "--profile")
    expected = ["The prompt:", "A token:", "onnx.MatMul", "first token", "for 7 tokens, of 2 runs", "of 3 tokens"]
    assert all(words in text for words in expected)


def test_the_trace_has_a_tokens_steps():
    output("bench", language_model(), "--new-tokens", "2", "--runs", "1", "--trace", "trace.json")
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    assert f"float32[1, 1, {VOCABULARY}]" in [event["args"]["result"] for event in events]


def test_other_inputs_must_be_given():
    model = language_model("style")
    assert "'style'" in failure("bench", model, "--generate")
    assert bench(model, "--new-tokens", "2", "--runs", "1", "--input", "style=[1,2,3,4]")["new_tokens"] == 2


def test_another_kind_of_model_is_refused(model):
    assert "input_ids" in failure("bench", model, "--generate")
