"""The parts of flatrun.chat that need no tokenizer library."""

import pytest

from flatrun import InvalidArgumentError
from flatrun._conversation import Conversation, whole_characters
from flatrun.chat import printable
from tests.python import language_models as models
from tests.python.language_models import greedy
from tests.python.support import python

FIRST_LETTER = 0x100
END_OF_MESSAGE = 100


class Letters:
    """A token is a letter. Like a template that drops reasoning, it can cut earlier answers short."""

    def __init__(self, context=None, kept_letters=None):
        self.context, self.kept_letters, self.stop_tokens = context, kept_letters, set()

    def prompt_for(self, messages):
        texts = [each["content"][: self.kept_letters if each["role"] == "assistant" else None] for each in messages]
        return [token for text in texts for token in [*(ord(letter) - FIRST_LETTER for letter in text), END_OF_MESSAGE]]

    def decode(self, tokens):
        return "".join(chr(FIRST_LETTER + token) for token in tokens)


class Chat:
    def __init__(self, form, graph=None, system=None):
        self.form, self.notes, self.runs = form, [], []
        model = models.watched(graph or models.cached(), lambda ids: self.runs.append(ids.size))
        self.conversation = Conversation(model, form, self.notes.append, system)

    def ask(self, tokens, count=4):
        """Checks the answer against one to the whole history. Returns how many tokens the first run read."""
        self.runs.clear()
        pieces = []
        self.conversation.answer(self.form.decode(tokens), pieces.append, count)
        prompt = self.form.prompt_for(self.conversation.opening + self.conversation.messages[:-1])
        count = min(count, self.conversation.context - len(prompt))
        assert "".join(pieces) == self.form.decode(greedy(prompt, count))
        return self.runs[0]


@pytest.mark.parametrize("graph", [models.cached(), models.fixed_size(64)])
def test_the_history_is_not_read_again(graph):
    chat = Chat(Letters(), graph)
    assert [chat.ask([1, 2, 3]), chat.ask([4]), chat.ask([5, 6])] == [4, 3, 4]
    assert chat.notes == ["the answer was cut at 4 tokens"] * 3


def test_only_the_common_prefix_is_kept():
    chat = Chat(Letters(kept_letters=1))
    assert [chat.ask([1, 2, 3]), chat.ask([4])] == [4, 3]
    assert chat.conversation.session.length == 4 + 1 + 3 + 4


@pytest.mark.parametrize("graph", [models.uncached(), models.fixed_size(64)])
def test_a_model_that_cannot_go_back_reads_it_all(graph):
    chat = Chat(Letters(kept_letters=1), graph)
    assert [chat.ask([1, 2, 3]), chat.ask([4])] == [4, 8]


def test_an_interrupted_answer_stays_as_far_as_it_was_shown():
    chat, shown = Chat(Letters()), []

    def show(piece):
        shown.append(piece)
        if len(shown) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        chat.conversation.answer(chat.form.decode([1]), show, 10)
    assert chat.conversation.messages[-1] == {"role": "assistant", "content": "".join(shown)}
    assert chat.ask([2]) == 3


def test_a_full_context_forgets_the_oldest_messages():
    form = Letters(context=40)
    chat = Chat(form, models.cached(context=40), system=form.decode([9]))
    for turn in range(6):
        chat.ask([turn, turn])
    assert "the context is full, so the first 6 messages are forgotten" in chat.notes
    with pytest.raises(InvalidArgumentError, match="the message makes 43 tokens, and the context is 40"):
        chat.ask([1] * 40)
    chat.ask([1], count=100)
    assert chat.notes[-1] == "the context is full"
    chat.ask([2])


def test_characters_are_shown_whole():
    def pieces(content):
        return list(whole_characters(content, lambda tokens: bytes(tokens).decode(errors="replace").removeprefix(" ")))

    assert pieces(" a 語🙂".encode()) == ["a", " ", "語", "🙂"]
    assert pieces(b"\xffa\xe8") == ["\ufffda", "\ufffd"]


def test_control_characters_do_not_reach_the_terminal():
    assert printable("a\tb\r\n\x1b[2J\x07\x9b é") == "a\tb\n\\x1b[2J\\x07\\x9b é"


def test_it_names_the_extra_if_that_is_missing():
    script = (
        "import runpy, sys; sys.modules['tokenizers'] = None; runpy.run_module('flatrun.chat', run_name='__main__')"
    )
    done = python("-c", script, ".")
    assert done.returncode == 1
    assert "pip install 'flatrun[chat]'" in done.stderr
