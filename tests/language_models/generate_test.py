"""Greedy generation chooses the tokens that the reference finds likeliest."""

import pytest

import flatrun
from tests.language_models.architectures import ARCHITECTURES
from tests.language_models.exports import STYLES
from tests.language_models.reading import TOLERANCES, load, random_text
from tests.language_models.reference import logits_of


def check_answer(answer, name, prompt, precision="float32"):
    """Of two tokens whose logits are within the tolerance, either will do."""
    logits = logits_of(name, prompt + answer)[len(prompt) - 1 : -1]
    assert logits[range(len(answer)), answer] == pytest.approx(logits.max(1), abs=2 * TOLERANCES[precision])


@pytest.mark.parametrize("name", ARCHITECTURES)
@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(("length", "precision"), [(1, "float32"), (9, "float16"), (300, "int4")])
def test_an_answer(name, style, length, precision):
    prompt = random_text(length)
    answer = tuple(flatrun.generate(load(name, style, precision), prompt, max_new_tokens=12))
    assert len(answer) == 12
    check_answer(answer, name, prompt, precision)


@pytest.mark.parametrize("name", ["llama", "gpt2"])
@pytest.mark.parametrize("style", STYLES)
def test_a_conversation(name, style):
    session, history = load(name, style).session(), ()
    for length in [7, 1, 4]:
        turn = random_text(length, seed=length)
        answer = tuple(flatrun.generate(session, turn, max_new_tokens=5, position=len(history)))
        check_answer(answer, name, history + turn)
        history += turn + answer
