import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import flatrun
from flatrun import InvalidArgumentError, generate
from tests.harness.examples import blocks
from tests.python import language_models as models
from tests.python.language_models import PAST, TABLE, VOCABULARY, greedy
from tests.python.support import script_output

PROMPT = [5, 0, 100, 42]
LONG_PROMPT = np.random.default_rng(1).integers(0, VOCABULARY, 400).tolist()
RECURRENT_STATE = {"sum": "next_sum", "count": "next_count"}

FORMS = {
    "position_ids": models.cached,
    "int32": lambda: models.cached(np.int32),
    "cache_position": lambda: models.cached(positions="cache_position"),
    "no positions": lambda: models.cached(positions=None),
    "one token a run": lambda: models.cached(tokens=1),
    "float16 logits": lambda: models.cached(table=TABLE.astype(np.float16)),
    "fixed size": lambda: models.fixed_size(512),
    "no cache": models.uncached,
}


@pytest.fixture
def model():
    return models.cached().load()


@pytest.mark.parametrize("prompt", [[7], PROMPT, LONG_PROMPT], ids=len)
@pytest.mark.parametrize("form", FORMS)
def test_greedy_tokens(form, prompt):
    assert list(generate(FORMS[form]().load(), prompt, max_new_tokens=12)) == greedy(prompt, 12)


@pytest.mark.parametrize("pieces", [[127], [128], [255], [128, 128], [129, 128, 128]], ids=sum)
def test_a_prompt_is_read_in_pieces(pieces):
    runs = []
    model = models.watched(models.cached(), lambda ids: runs.append(ids.size))
    assert list(generate(model, LONG_PROMPT[: sum(pieces)], 2)) == greedy(LONG_PROMPT[: sum(pieces)], 2)
    assert runs == [*pieces, 1]


@pytest.mark.parametrize("prompt", [tuple(PROMPT), np.int32(PROMPT), np.array([PROMPT]), iter(PROMPT)])
def test_kinds_of_prompt(model, prompt):
    tokens = list(generate(model, prompt, 3))
    assert tokens == greedy(PROMPT, 3)
    assert {type(token) for token in tokens} == {int}


def test_tokens_come_as_they_are_asked_for(model):
    assert list(itertools.islice(generate(model, PROMPT, None), 3)) == greedy(PROMPT, 3)
    assert list(generate(model, PROMPT, 0)) == []


def test_a_stop_token_is_returned_and_not_yielded(model):
    *before, stop = greedy(PROMPT, 4)
    assert list(generate(model, PROMPT, stop_tokens=stop)) == before
    with pytest.raises(StopIteration) as ending:
        next(generate(model, PROMPT + before, stop_tokens={stop, 9999}))
    assert ending.value.value == stop


def test_suppressed_tokens():
    model = models.constant(np.float32([3, 1, 2])).load()
    assert list(generate(model, [0], 2, suppress_tokens=[0, 9999])) == [2, 2]
    with pytest.raises(InvalidArgumentError, match="no token can be chosen"):
        next(generate(model, [0], suppress_tokens=range(3)))


def test_sampling_follows_the_seed_and_the_options():
    model = models.constant(np.log(np.float32([0.1, 0.4, 0.2, 0.3]))).load()

    def draws(**options):
        return list(generate(model, [0], 60, **options))

    assert draws(temperature=1, seed=1) == draws(temperature=1, seed=1) != draws(temperature=1, seed=2)
    assert draws(temperature=1) != draws(temperature=1)
    assert set(draws(seed=1, top_k=3)) == {1}
    assert set(draws(temperature=1, seed=1)) == {0, 1, 2, 3}
    assert set(draws(temperature=1, seed=1, top_k=3)) == {1, 2, 3}
    assert set(draws(temperature=1, seed=1, top_p=0.6)) == {1, 3}


@pytest.mark.parametrize("state", [None, RECURRENT_STATE])
def test_a_session_has_read_the_prompt_and_what_was_yielded(state):
    session = (models.recurrent() if state else models.cached()).load().session(state=state)
    text = PROMPT + list(generate(session, PROMPT, 3))
    text += [1, *itertools.islice(generate(session.model, [1], session=session), 2)]  # the caller stops
    text += [2, *generate(session, [2], stop_tokens=greedy([*text, 2], 3)[-1:])]
    text += [3, 4, *generate(session, [3, 4], 0)]
    assert list(generate(session, LONG_PROMPT, 5)) == greedy(text + LONG_PROMPT, 5)


def test_a_model_that_takes_several_tokens_only_without_a_past():
    runs = []
    session = models.watched(models.without_pieces(), lambda ids: runs.append(ids.size)).session()
    text = LONG_PROMPT + list(generate(session, LONG_PROMPT, 1))
    assert list(generate(session, PROMPT, 2)) == greedy(text + PROMPT, 2)
    assert runs == [144, 400] + [1] * 7


def test_a_cache_of_a_fixed_size_is_continued_at_a_position():
    session = models.fixed_size(32).load().session()
    with pytest.raises(InvalidArgumentError, match="give as `position` how many it has read"):
        next(generate(session, PROMPT))
    assert not session.state[PAST].any()
    text = PROMPT + list(generate(session, PROMPT, 3, position=0))
    assert list(generate(session, [1, 2], 5, position=len(text))) == greedy([*text, 1, 2], 5)


def interrupted(graph, run):
    """The model, with Ctrl-C pressed in its run of this number."""
    runs = itertools.count(1)

    def watch(ids):
        if next(runs) == run:
            raise KeyboardInterrupt

    return models.watched(graph, watch)


@pytest.mark.parametrize("state", [None, RECURRENT_STATE])
@pytest.mark.parametrize("run", range(2, 8))
def test_an_interruption_loses_nothing(run, state):
    """Run 1 reads the history, 2 to 4 the prompt, and the others a token each."""
    session = interrupted(models.recurrent() if state else models.cached(), run).session(state=state)
    assert list(generate(session, PROMPT, 0)) == []
    tokens = []
    with pytest.raises(KeyboardInterrupt):
        for token in generate(session, LONG_PROMPT):
            tokens.append(token)
    assert len(tokens) == max(run - 5, 0)
    text = PROMPT + (LONG_PROMPT + tokens if tokens else [])
    assert list(generate(session, [9], 4)) == greedy([*text, 9], 4)


def test_timeouts_and_cancelling(model):
    with pytest.raises(flatrun.TimeoutError, match="the generation exceeded its timeout"):
        list(generate(model, PROMPT, None, timeout=0.05))
    cancel, session = threading.Event(), model.session()
    tokens = generate(session, PROMPT, cancel=cancel)
    next(tokens)
    cancel.set()
    with pytest.raises(flatrun.CancelledError):
        next(tokens)
    assert session.length == len(PROMPT) + 1


def test_a_session_that_changes_meanwhile_is_noticed(model):
    session = model.session()
    tokens = generate(session, PROMPT)
    next(tokens)
    session.reset()
    with pytest.raises(InvalidArgumentError, match="the session was used during the generation"):
        next(tokens)


def test_threads_share_a_model(model):
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda first: list(generate(model, [first], 20)), range(8)))
    assert answers == [greedy([first], 20) for first in range(8)]


@pytest.mark.parametrize("graph", [models.cached(context=8), models.fixed_size(8), models.uncached(context=8)])
def test_past_the_context(graph):
    model, tokens = graph.load(), []
    with pytest.raises(InvalidArgumentError, match="context"):
        for token in generate(model, PROMPT):
            tokens.append(token)
    assert tokens == greedy(PROMPT, 5)
    with pytest.raises(InvalidArgumentError, match="context"):
        next(generate(model, LONG_PROMPT))


@pytest.mark.parametrize("mask", [None, [1, 1, 0]])
@pytest.mark.parametrize("prompt", [[0], PROMPT], ids=len)
@pytest.mark.parametrize("form", ["merged", "two files", "no cache"])
def test_encoder_and_decoder(form, prompt, mask):
    source = np.array([[30, 20, 4]])
    decoder = (models.merged_decoder() if form == "merged" else models.decoder(with_past=False)).load()
    options = {
        "encoder": models.encoder().load(),
        "inputs": {"input_ids": source} | ({"attention_mask": [mask]} if mask else {}),
        "decoder_with_past": models.decoder(with_past=True).load() if form == "two files" else None,
    }
    tokens = generate(decoder, prompt, 8, **options)
    source[:] = 0  # it was copied
    assert list(tokens) == greedy(prompt, 8, offset=50 if mask else 54)


def test_a_session_goes_on_with_the_same_encoder_states():
    session = models.merged_decoder().load().session()
    inputs = {"encoder_hidden_states": np.float32([[[3], [4]]])}
    text = [0, *generate(session, [0], 5, inputs=inputs), 1, 2]
    assert text[1:6] == greedy([0], 5, offset=7)
    assert list(generate(session, [1, 2], 5, inputs=inputs)) == greedy(text, 5, offset=7)
    with pytest.raises(InvalidArgumentError, match="an earlier encoder run"):
        next(generate(session, [0], encoder=models.encoder().load(), inputs={"input_ids": [[1]]}))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"prompt_ids": []}, "at least one token"),
        ({"prompt_ids": [1, -1]}, "expected token ids from 0 to 100, found -1 at position 1"),
        ({"prompt_ids": [101]}, "found 101 at position 0"),
        ({"prompt_ids": [[1], [2]]}, r"one sequence of token ids, found the shape \[2, 1\]"),
        ({"max_new_tokens": -1}, "max_new_tokens"),
        ({"temperature": -1}, "temperature"),
        ({"temperature": float("nan")}, "temperature"),
        ({"top_k": -1}, "top_k"),
        ({"top_p": 0}, "top_p"),
        ({"top_p": 1.5}, "top_p"),
        ({"seed": -1}, "seed"),
        ({"stop_tokens": [-1]}, "stop_tokens"),
        ({"position": 3}, "needs a session"),
        ({"timeout": -1}, "timeout"),
        ({"inputs": {"position_id": 0}}, "no input named 'position_id'; did you mean 'position_ids'"),
        ({"inputs": {"input_ids": [[1]]}}, "takes the prompt"),
        ({"inputs": {PAST: 0}}, "is state"),
    ],
)
def test_bad_arguments(model, arguments, message):
    with pytest.raises(InvalidArgumentError, match=message):
        generate(model, **{"prompt_ids": PROMPT} | arguments)


@pytest.mark.parametrize("prompt", ["text", b"text", 3, [1.5], [[1, 2], 3]])
def test_a_prompt_of_another_type(model, prompt):
    with pytest.raises(TypeError, match="the prompt must be a sequence of token ids"):
        generate(model, prompt)


def test_it_says_what_a_model_lacks(digits):
    def refusal(model, **options):
        with pytest.raises(InvalidArgumentError) as error:
            generate(model, [0], **options)
        return str(error.value)

    def with_input(*declaration):
        graph = models.cached()
        graph.input(*declaration)
        return graph.load()

    assert "needs an input named 'input_ids', and the model has 'image'" in refusal(digits)
    assert "cannot fill 'pixels'" in refusal(with_input("pixels", [1]))
    assert "cannot fill 'token_type_ids': expected int32 or int64" in refusal(with_input("token_type_ids", [1], "f"))
    assert "found the shape [1, 16]" in refusal(with_input("token_type_ids", [1, 16]))
    assert "'encoder_hidden_states'" in refusal(models.merged_decoder().load())
    assert "no input 'encoder_hidden_states'" in refusal(models.cached().load(), encoder=digits)
    assert "another model" in refusal(models.cached().load(), session=models.cached().load().session())
    scoreless = models.cached()
    scoreless.output("scores", scoreless.outputs.pop(0).name, None)
    assert "needs an output named 'logits'" in refusal(scoreless.load())


def test_the_examples_in_the_docs_run():
    Path("model.onnx").write_bytes(models.cached().proto().SerializeToString())
    Path("encoder_model.onnx").write_bytes(models.encoder().proto().SerializeToString())
    Path("decoder_model_merged.onnx").write_bytes(models.merged_decoder().proto().SerializeToString())
    printed = script_output("\n".join(blocks("generation.md", "python")))
    assert [int(line) for line in printed.split()] == greedy([5, 17, 42], 40)
