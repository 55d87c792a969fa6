"""tests/runtime/session/ has the cases that need no ONNX file."""

import copy
import gc
import threading
from pathlib import Path

import numpy as np
import onnx.parser
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx import numpy_helper

import flatrun
from tests.harness.examples import blocks
from tests.python.support import python, script_output

RANDOM = np.random.default_rng(1)


def floats(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def content(source, **constants):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 24, "com.microsoft" : 1]> g {source}')
    model.graph.initializer.extend(numpy_helper.from_array(np.asarray(v), name) for name, v in constants.items())
    return model.SerializeToString()


def load(source, **constants):
    return flatrun.load(content(source, **constants))


def lstm(steps="steps", batch="batch"):
    return content(
        f"""(float[{steps}, {batch}, 8] x, float[1, {batch}, 4] h, float[1, {batch}, 4] c) => (y, h_next, c_next) {{
            y, h_next, c_next = LSTM<hidden_size = 4>(x, w, r, , , h, c)
        }}""",
        w=floats(1, 16, 8),
        r=floats(1, 16, 4),
    )


def decoder():
    """Its head size, 24, is not declared."""
    cache = "float[batch, 2, {}, head_size]".format
    return content(
        f"""(int64[batch, steps] input_ids, int64[batch, total] attention_mask,
             {cache("past")} past_key, {cache("past")} past_value)
            => (logits, {cache("total")} present_key, {cache("total")} present_value) {{
            x = Gather(table, input_ids)
            counts = ReduceSum<keepdims = 0>(attention_mask, one)
            wide = Sub(counts, one)
            last = Cast<to = 6>(wide)
            shape = Shape<start = 1>(attention_mask)
            total = Cast<to = 6>(shape)
            logits, present_key, present_value = com.microsoft.GroupQueryAttention<num_heads = 2, kv_num_heads = 2>(
                x, x, x, past_key, past_value, last, total)
        }}""",
        table=floats(48, 48),
        one=[1],
    )


def appending(before="past", after="present", shape="?, 2"):
    return load(
        f'(float[?, 2] x, float[{shape}] "{before}") => ("{after}") {{ "{after}" = Concat<axis = 0>("{before}", x) }}'
    )


def test_the_examples_in_the_docs_run_and_have_the_right_types():
    Path("lstm.onnx").write_bytes(lstm())
    Path("decoder.onnx").write_bytes(decoder())
    examples = "\n".join(blocks("sessions.md", "python"))
    assert script_output(examples) == ""
    done = python("-m", "mypy", "--python-version=3.12", "-c", examples)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("axes", [("steps", "batch"), ("?", "?")])
def test_a_stream_in_chunks_is_the_whole_and_its_batch_may_be_on_any_axis(axes):
    model = flatrun.load(lstm(*axes))
    session = model.session({"h": "h_next", "c": "c_next"})
    for batch in [3, 2]:
        x = floats(10, batch, 8)
        whole = model.run({"x": x} | dict.fromkeys("hc", np.zeros((1, batch, 4))))
        chunks = [session.run({"x": chunk}) for chunk in np.split(x, [5, 6])]
        assert list(chunks[0]) == ["y"]
        assert_allclose(np.concatenate([chunk["y"] for chunk in chunks]), whole["y"], atol=1e-5)
        assert_allclose(session.state["c"], whole["c_next"], atol=1e-5)
        assert session.length == 0
        session.reset()
        assert_array_equal(session.state["h"], np.zeros((1, batch, 4), np.float32), strict=True)


def test_a_first_run_that_fails_does_not_decide_the_batch():
    session = flatrun.load(lstm()).session({"h": "h_next", "c": "c_next"})
    with pytest.raises(flatrun.TimeoutError):
        session.run({"x": floats(1, 3, 8)}, timeout=0)
    assert session.run({"x": floats(1, 2, 8)})["y"].shape == (1, 1, 2, 4)


def test_the_ops_tell_a_head_size_that_the_file_leaves_open():
    session = flatrun.load(decoder()).session()
    session.run({"input_ids": [[1, 2, 3]] * 5, "attention_mask": np.ones((5, 3), int)}, [])
    assert session.state["past_value"].shape == (5, 2, 3, 24)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("past_key_values.0.key", "present.0.key"),
        ("past_key_values.0.decoder.value", "present.0.decoder.value"),
        ("past_key_values.0.key", "present_key_values.0.key"),
        ("past_3", "present_3"),
        ("past_key_3", "present_key_3"),
        ("key_cache", "key_cache_out"),
        ("key_cache_0", "new_key_cache_0"),
        ("in_k_cache", "out_k_cache"),
    ],
)
def test_usual_names(before, after):
    session = appending(before, after).session()
    x = floats(3, 2)
    assert [session.run({"x": x}) for _ in range(2)] == [{}, {}]
    assert_array_equal(session.state[before], np.concatenate([x, x]))
    assert session.length == 6


def test_state_of_other_names_is_seen_to_grow():
    model = appending("past_values", "all")
    assert not model.session().state
    session = model.session({"past_values": "all"})
    x = floats(3, 2)
    for _ in range(2):
        session.run({"x": x})
    session.truncate(4)
    assert_array_equal(copy.copy(session).state["past_values"], x[[0, 1, 2, 0]])


def test_the_files_value_is_the_initial_state_and_is_not_changed():
    model = load("(float[2] x, float[2] sum) => (next) { next = Add(sum, x) }", sum=np.float32([10, 20]))
    session = model.session({"sum": "next"})
    assert [session.run({"x": [1, 2]}, ["next"])["next"].tolist() for _ in range(2)] == [[11, 22], [12, 24]]
    assert model.run({"x": [0, 0]})["next"].tolist() == [10, 20]
    session.reset()
    assert session.state["sum"].tolist() == [10, 20]


def test_states_may_pass_their_values_on():
    model = load("(float[1] x, float[1] a, float[1] b) => (y) { y = Identity(b) }")
    session = model.session({"a": "x", "b": "a"})
    assert [session.run({"x": [x]})["y"][0] for x in [1, 2, 3, 4]] == [0, 0, 1, 2]


def test_strings_can_be_state():
    model = load("(string[1] x, string[?] past) => (present) { present = Concat<axis = 0>(past, x) }")
    session = model.session()
    for word in "abcd":
        session.run({"x": [word]})
    assert session.copy().state["past"].tolist() == list("abcd")


def test_a_failure_puts_back_the_rows_of_a_fixed_cache():
    model = load(
        """(float[1, 1, 2] x, int64[1] at, int64[1] row, float[1, 4, 2] past) => (y, present) {
            present = TensorScatter(past, x, at)
            y = Gather<axis = 1>(present, row)
        }"""
    )
    session = model.session()
    session.state["past"] = expected = floats(1, 4, 2)
    expected[0, 1] = session.run({"x": [[[5, 6]]], "at": [1], "row": [1]})["y"]
    with pytest.raises(flatrun.InvalidArgumentError, match="index 9"):
        session.run({"x": [[[7, 8]]], "at": [2], "row": [9]})
    assert_array_equal(session.state["past"], expected)
    assert expected[0, 1].tolist() == [5, 6]


def test_a_merged_decoder_computes_the_encoders_cache_once():
    model = load(
        """(float[batch, frames] heard, float[batch, 1] x, bool[1] again, float[batch, past] past_self,
            float[batch, frames] past_cross) => (y, present_self, present_cross) {
            y, present_self, present_cross = If(again) <
                then_branch = later() => (a, b, c) {
                    a = Add(past_cross, x)
                    b = Concat<axis = 1>(past_self, x)
                    c = Identity(dummy)
                },
                else_branch = first() => (d, e, f) {
                    f = Neg(heard)
                    d = Add(f, x)
                    e = Identity(x)
                }>
        }""",
        dummy=np.zeros((0, 1), np.float32),
    )
    session = model.session()
    heard = floats(2, 7)
    for step in range(5):
        y = session.run({"heard": heard * (step == 0), "x": [[step]] * 2, "again": [step > 0]})["y"]
        assert_array_equal(y, step - heard)
    session.truncate(4)
    assert session.state["past_self"].tolist() == [[0, 1, 2, 3]] * 2
    assert_array_equal(session.state["past_cross"], -heard)


@pytest.mark.parametrize("outputs", ["y", "y, present_cross"])
def test_an_encoders_cache_that_is_only_read_or_copied(outputs):
    body = "{ y = Add(past_cross, x) present_cross = Identity(past_cross) }"
    session = load(f"(float[1] x, float[1, ?] past_cross) => ({outputs}) {body}").session()
    with pytest.raises(flatrun.InvalidArgumentError, match=r"'past_cross'.* must be set first"):
        session.run({"x": [1]})
    session.state["past_cross"] = [[1, 2]]
    assert [session.run({"x": [x]})["y"].tolist() for x in [1, 2]] == [[[2, 3]], [[3, 4]]]


def test_a_number_that_steers_a_branch_may_change():
    model = load(
        """(int64 n, int64 sum) => (next) {
            small = Less(n, three)
            next = If(small) <then_branch = a() => (b) { b = Add(sum, n) },
                              else_branch = c() => (d) { d = Sub(sum, n) }>
        }""",
        three=3,
    )
    session = model.session({"sum": "next"})
    assert [int(session.run({"n": n}, ["next"])["next"]) for n in [2, 2, 5, 1, 2]] == [2, 4, -1, 0, 2]


def test_the_context_is_full_at_the_end_of_a_table_that_is_sliced():
    model = load(
        """(float[1, ?] x, float[1, ?] mask, float[1, ?] past) => (y, present) {
            present = Concat<axis = 1>(past, x)
            length = Shape<start = 1>(present)
            used = Slice(table, zero, length)
            y = Sum(present, used, mask)
        }""",
        table=floats(6),
        zero=[0],
    )
    session = model.session()
    session.run({"x": floats(1, 5), "mask": floats(1, 5)})
    with pytest.raises(flatrun.InvalidArgumentError, match=r"^node .* do not broadcast"):
        session.run({"x": floats(1, 1), "mask": floats(1, 3)})
    with pytest.raises(flatrun.InvalidArgumentError, match="the context is full: the cache would have 7 positions"):
        session.run({"x": floats(1, 2), "mask": floats(1, 7)})


def test_a_size_that_nothing_decides_is_named():
    model = load(
        """(float[batch, 1, 2] x, float[batch, room, 2] past) => (float[batch, room, 2] present) {
            present = TensorScatter(past, x)
        }"""
    )
    with pytest.raises(flatrun.InvalidArgumentError, match=r"'past' must be set first.* axis 1 \('room'\)"):
        model.session().run({"x": floats(1, 1, 2)})


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda session: session.model.session({"nothing": "present"}), "the state: .*'nothing'"),
        (lambda session: session.model.session({"present": "past"}), "'present' is computed by the model"),
        (lambda session: session.model.session(max_length=-1), "max_length is out of range"),
        (lambda session: session.run({}), "missing input 'x'"),
        (lambda session: session.run({"x": floats(1, 3)}), "input 'x': expected the shape"),
        (lambda session: session.run({"x": floats(1, 2), "past": floats(1, 2)}), "'past' is state"),
        (lambda session: session.run({"x": floats(3, 2)}), "max_length is 5"),
        (lambda session: session.state.update({"x": [[1, 2]]}), "no state is named 'x'; the session has 'past'"),
        (lambda session: session.state.update({"past": floats(1, 3)}), "input 'past': expected the shape"),
        (lambda session: session.state.update({"past": floats(6, 2)}), "max_length is 5"),
        (lambda session: session.truncate(4), "from 0 to the 3"),
        (lambda session: session.truncate(-1), "from 0 to the 3"),
    ],
)
def test_a_refused_call_changes_nothing(call, words):
    session = appending().session(max_length=5)
    x = floats(3, 2)
    session.run({"x": x})
    with pytest.raises(flatrun.InvalidArgumentError, match=words):
        call(session)
    assert_array_equal(session.state["past"], x)


def test_cancelling():
    session = appending().session()
    event = threading.Event()
    event.set()
    with pytest.raises(flatrun.CancelledError):
        session.run({"x": floats(1, 2)}, cancel=event)
    assert session.length == 0


def test_a_session_keeps_its_models_custom_ops():
    source = content("(float[1] x, float[1] s) => (next) { next = Add(s, x) }")
    subtract = flatrun.CustomOp("onnx.Add", lambda _, types: types[:1], lambda _, inputs: [inputs[0] - inputs[1]])
    session = flatrun.load(source, custom_ops=[subtract]).session({"s": "next"}).copy()
    del subtract
    gc.collect()
    assert session.run({"x": [2]}, ["next"])["next"] == [-2]
