"""A chat's messages, and a session that has read as many of their tokens as it can keep."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol

from flatrun._chat_folder import Message
from flatrun._errors import InvalidArgumentError
from flatrun._generate import NO_LIMIT, generate
from flatrun._model import Model


class ChatFormat(Protocol):
    stop_tokens: set[int]
    context: int | None

    def prompt_for(self, messages: list[Message]) -> list[int]: ...

    def decode(self, tokens: list[int]) -> str: ...


class Conversation:
    def __init__(self, model: Model, form: ChatFormat, note: Callable[[str], None], system: str | None = None) -> None:
        """`note` is told when messages are forgotten or an answer is cut short."""
        self.model = model
        self.form = form
        self.note = note
        self.context = form.context or NO_LIMIT
        self.opening = [] if system is None else [{"role": "system", "content": system}]
        self.messages: list[Message] = []
        self.session = model.session()
        self.tokens: list[int] = []  # the session has read the first of these
        self.has_read_all = False

    def answer(self, question: str, show: Callable[[str], None], max_new_tokens: int, **sampling: Any) -> None:
        """Shows the answer in pieces. One that is interrupted stays in the history as far as it was shown."""
        messages, prompt = self.fitted([*self.messages, {"role": "user", "content": question}], max_new_tokens)
        limit = min(max_new_tokens, self.context - len(prompt))
        kept = self.keep_common_prefix(prompt)
        self.tokens, self.has_read_all = list(prompt), False
        reader = self.session if self.session.state else self.model
        tokens = generate(reader, prompt[kept:], limit, position=kept, stop_tokens=self.form.stop_tokens, **sampling)
        reply = {"role": "assistant", "content": ""}
        for piece in whole_characters(self.recorded(tokens), self.form.decode):
            reply["content"] += piece
            self.messages = [*messages, reply]
            show(piece)
        self.messages = [*messages, reply]
        self.has_read_all = reader is self.session
        if len(self.tokens) - len(prompt) == limit:
            self.note(f"the answer was cut at {limit} tokens" if limit == max_new_tokens else "the context is full")

    def fitted(self, messages: list[Message], max_new_tokens: int) -> tuple[list[Message], list[int]]:
        """Forgets the oldest exchanges if no room is left for an answer. Returns the rest, and their tokens."""
        prompt = self.form.prompt_for(self.opening + messages)
        start = 0
        if len(prompt) + min(max_new_tokens, self.context // 4) > self.context:
            # All that stays is read again, so this makes room for more than one answer.
            while len(prompt) > self.context // 2 and start + 1 < len(messages):
                start += 2
                prompt = self.form.prompt_for(self.opening + messages[start:])
        if len(prompt) >= self.context:
            raise InvalidArgumentError(f"the message makes {len(prompt)} tokens, and the context is {self.context}")
        if start > 0:
            self.note(f"the context is full, so the first {start} messages are forgotten")
        return messages[start:], prompt

    def keep_common_prefix(self, prompt: list[int]) -> int:
        """A template may rewrite earlier turns, and an answer's text may be split into other tokens than it came in."""
        length = len(self.tokens) if self.has_read_all else self.session.length  # which is 0 unless the state grows
        pairs = zip(self.tokens[:length], prompt[:-1], strict=False)
        kept = sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs))
        if 0 < kept < length:
            try:
                self.session.truncate(kept)
            except InvalidArgumentError:  # a state that does not grow cannot go back
                kept = 0
        if kept == 0:
            self.session.reset()
        return kept

    def recorded(self, tokens: Iterable[int]) -> Iterator[int]:
        for token in tokens:
            self.tokens.append(token)
            yield token


def whole_characters(tokens: Iterable[int], decode: Callable[[list[int]], str]) -> Iterator[str]:
    """The text as it comes. A token may end inside a character, and its spacing may depend on the token before."""
    shown: list[int] = []  # the tokens of the last piece
    waiting: list[int] = []
    for token in tokens:
        waiting.append(token)
        piece = decode(shown + waiting)[len(decode(shown)) :]
        if piece and not piece.endswith("\N{REPLACEMENT CHARACTER}"):
            yield piece
            shown, waiting = waiting, []
    if rest := decode(shown + waiting)[len(decode(shown)) :]:
        yield rest
