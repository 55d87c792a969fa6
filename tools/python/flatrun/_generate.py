"""Generating tokens with a language model."""

import operator
import time
from collections.abc import Generator, Iterable, Mapping
from typing import SupportsIndex

import numpy as np

from flatrun import _native
from flatrun._arrays import TensorLike, as_dict, int64s
from flatrun._errors import InvalidArgumentError, TimeoutError
from flatrun._model import Event, Model, count
from flatrun._session import Session

NO_LIMIT = 2**63 - 1


def generate(
    model: Model | Session,
    prompt_ids: Iterable[SupportsIndex],
    max_new_tokens: int | None = 256,
    *,
    temperature: float | None = None,
    top_k: int | None = None,
    top_p: float | None = None,
    seed: int | None = None,
    stop_tokens: Iterable[SupportsIndex] | int | None = None,
    suppress_tokens: Iterable[SupportsIndex] | int | None = None,
    session: Session | None = None,
    position: int | None = None,
    inputs: Mapping[str, TensorLike] | None = None,
    encoder: Model | None = None,
    decoder_with_past: Model | None = None,
    timeout: float | None = None,
    cancel: Event | None = None,
) -> Generator[int, None, int | None]:
    """Yields the ids of the tokens that follow a prompt, as they come. It returns the stop token that ended it, if any.

    Args:
        model: A language model, whose inputs are found by their usual names, or a session of one.
        max_new_tokens: None for no limit.
        temperature: Unless it is set and above 0, each token is the likeliest.
        top_k: Draws only from this many of the likeliest tokens.
        top_p: Of those, draws only from the fewest likeliest ones whose probabilities add up to this.
        seed: The same seed and logits give the same tokens on any machine.
        stop_tokens: Any of these ends the generation, and is not yielded.
        suppress_tokens: These are never chosen.
        session: The prompt follows what this has read. From the first token on, it has also read the prompt and exactly
            the tokens that were yielded. An error before then leaves it as it was.
        position: How many tokens the session has read, if its length does not say, as with a cache of a fixed size.
        inputs: The encoder's inputs, and any of the model's that are not filled by name.
        encoder: Runs once, on `inputs`, and gives the model its encoder_hidden_states.
        decoder_with_past: For a decoder in two files: `model` reads the prompt, and this one each later token.
        timeout: Seconds from this call, for all the tokens.
    """
    model, session = model_and_session(model, session)
    if timeout is not None and not timeout >= 0:
        raise InvalidArgumentError(f"the timeout must not be negative, found {timeout}")
    deadline = None if timeout is None else time.monotonic() + timeout
    generation = _native.generate(
        model._native if session is None else session._native,
        token_ids(prompt_ids, "the prompt"),
        NO_LIMIT if max_new_tokens is None else count(max_new_tokens, "max_new_tokens", bits=63),
        0.0 if temperature is None else float(temperature),
        count(top_k, "top_k", bits=63),
        1.0 if top_p is None else float(top_p),
        None if seed is None else count(seed, "seed", bits=64),
        token_set(stop_tokens, "stop_tokens"),
        token_set(suppress_tokens, "suppress_tokens"),
        None if position is None else count(position, "position", bits=31),
        as_dict({} if inputs is None else inputs, "inputs"),
        native_model(encoder, "encoder"),
        native_model(decoder_with_past, "decoder_with_past"),
    )
    return stream(generation, deadline, cancel, (model, session, encoder, decoder_with_past))


def stream(
    generation: _native.Generation, deadline: float | None, cancel: Event | None, _in_use: object
) -> Generator[int, None, int | None]:
    """Keeps `_in_use` alive, since the library only borrows a session and custom ops."""
    while True:
        try:
            token = generation.next(None if deadline is None else max(deadline - time.monotonic(), 0), cancel)
        except TimeoutError:
            raise TimeoutError("the generation exceeded its timeout") from None
        if token is None:
            return generation.stop_token()
        yield token


def model_and_session(model: Model | Session, session: Session | None) -> tuple[Model, Session | None]:
    if isinstance(model, Session):
        if session is not None and session is not model:
            raise InvalidArgumentError("two sessions are given")
        return model.model, model
    if not isinstance(model, Model):
        raise TypeError(f"expected a Model or a Session, found {type(model).__name__}")
    if session is not None and not isinstance(session, Session):
        raise TypeError(f"session must be a Session, found {type(session).__name__}")
    if session is not None and session.model is not model:
        raise InvalidArgumentError("the session is of another model")
    return model, session


def native_model(model: Model | None, what: str) -> _native.Model | None:
    if model is not None and not isinstance(model, Model):
        raise TypeError(f"{what} must be a Model, found {type(model).__name__}")
    return None if model is None else model._native


def token_ids(ids: Iterable[SupportsIndex], what: str) -> list[int]:
    """Also takes a batch of one, as tokenizers return it."""
    if isinstance(ids, str | bytes) or not isinstance(ids, Iterable):
        raise TypeError(f"{what} must be a sequence of token ids, found {type(ids).__name__}")
    array = np.array(list(ids), object)
    if array.ndim > 2 or (array.ndim == 2 and len(array) > 1):
        raise InvalidArgumentError(f"{what} must be one sequence of token ids, found the shape {list(array.shape)}")
    try:
        return int64s(array.flat)
    except TypeError as error:
        raise TypeError(f"{what} must be a sequence of token ids: {error}") from None


def token_set(ids: Iterable[SupportsIndex] | int | None, what: str) -> list[int]:
    if ids is None:
        return []
    return token_ids([operator.index(ids)] if isinstance(ids, int | np.integer) else ids, what)
