"""Going back in a text, and branching off from it."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import flatrun
from tests.language_models.architectures import CONTEXT, VOCABULARY
from tests.language_models.exports import GROWING_STYLES, STYLES
from tests.language_models.reading import CarriedCache, check_logits, inputs_for, load, random_text, read

each_style = pytest.mark.parametrize("style", STYLES)
each_growing_style = pytest.mark.parametrize("style", GROWING_STYLES)

NAME = "gemma"
TEXT = random_text(20)
CUTS = [0, *range(6, 21)]


def session_after_the_text(style):
    session = load(NAME, style).session()
    read(session.model, session, [TEXT], CUTS)
    return session


def check_going_on(session, start, seed=1):
    """The session is to hold the start of the text, which gets a new end."""
    text = start + random_text(6, seed)
    check_logits(read(session.model, session, [text], range(len(start), len(text) + 1)), NAME, [text])


@each_growing_style
def test_truncate(style):
    session = session_after_the_text(style)
    for length in [20, 13, 2, 1, 0]:
        session.truncate(length)
        assert session.length == length
        check_going_on(session, TEXT[:length], seed=length + 1)


@each_style
def test_reset(style):
    session = session_after_the_text(style)
    session.reset()
    check_going_on(session, ())


@each_style
def test_copies_go_their_own_ways_on_threads(style):
    session = session_after_the_text(style)
    sessions = [session, session.copy(), session.copy()]
    with ThreadPoolExecutor(len(sessions)) as pool:
        list(pool.map(check_going_on, sessions, [TEXT] * 3, [1, 2, 3]))


@each_style
def test_the_state_is_the_cache_that_a_caller_would_carry(style):
    session = session_after_the_text(style)
    carried = CarriedCache(session.model)
    read(session.model, carried, [TEXT], CUTS)
    for name, expected in carried.cache.items():
        np.testing.assert_allclose(session.state[name], expected, atol=1e-5, strict=True)

    other = session.model.session()
    other.state.update(carried.cache)
    check_going_on(other, TEXT)


@each_style
def test_a_run_that_fails_changes_nothing(style):
    session = session_after_the_text(style)
    for rest in [(VOCABULARY,), random_text(CONTEXT + 1 - len(TEXT))]:
        with pytest.raises(flatrun.InvalidArgumentError):
            session.run(inputs_for(session.model, [TEXT + rest], len(TEXT), len(TEXT + rest)))
    check_going_on(session, TEXT)


@each_style
def test_logits_of_the_last_position_only(style):
    session = load(NAME, style).session()
    for start, end in [(0, 7), (7, 12), (12, 17), (17, 18)]:
        logits = session.run(inputs_for(session.model, [TEXT], start, end), last_only=True)["logits"]
        assert logits.shape == (1, 1, VOCABULARY)
        check_logits(logits, NAME, [TEXT[:end]])
