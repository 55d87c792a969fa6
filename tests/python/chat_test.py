"""python -m flatrun.chat, where the packages of flatrun[chat] are installed, as they are for the check of the wheel."""

import json
import os
import signal
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from flatrun._chat_folder import ChatFolder
from flatrun.chat import printable
from tests.python import language_models as models
from tests.python.language_models import VOCABULARY, greedy
from tests.python.support import PACKAGE

pytestmark = pytest.mark.skipif(not (find_spec("tokenizers") and find_spec("jinja2")), reason="needs flatrun[chat]")

SEARCH_PATH = [str(PACKAGE.parent), *filter(None, sys.path)]
TOKENS = [chr(code) for code in range(27, 27 + VOCABULARY)]
TEMPLATE = """\
{{ bos_token }}{% for message in messages %}
{% if message.content == 'refuse' %}{{ raise_exception('refused') }}{% endif %}
{{ message.role[0] }}{% generation %}{{ message.content }}{% endgeneration %}
{% endfor %}
{% if add_generation_prompt %}a{% endif %}"""


def write(name, content):
    Path("folder", name).parent.mkdir(parents=True, exist_ok=True)
    Path("folder", name).write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())


@pytest.fixture(autouse=True)
def folder(empty_folder):
    model = {"type": "BPE", "vocab": {token: number for number, token in enumerate(TOKENS)}, "merges": []}
    write("tokenizer.json", {"model": model, "decoder": {"type": "Fuse"}})
    write("tokenizer_config.json", {"bos_token": {"content": "^"}, "chat_template": TEMPLATE})
    write("model.onnx", models.cached().proto().SerializeToString())


def heed_ctrl_c():
    """A background job ignores it, and so would its children."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def start(*flags):
    command = [sys.executable, "-B", "-m", "flatrun.chat", "folder", *flags]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(SEARCH_PATH)}
    return subprocess.Popen(command, env=environment, text=True, preexec_fn=heed_ctrl_c, **pipes)


def chat(questions, *flags, status=0):
    process = start("--max-new-tokens=30", *flags)
    printed = process.communicate(questions, timeout=120)
    assert process.returncode == status, printed
    return printed


def answer_to(text, count=30):
    return "".join(TOKENS[token] for token in greedy([TOKENS.index(letter) for letter in text], count))


def test_a_conversation_through_a_pipe():
    first = answer_to("^sBe briefuHia")
    second = answer_to(f"^sBe briefuHia{first}uMorea")
    assert printable(first + second) != first + second
    assert chat("Hi\n\nMore", "--system=Be brief")[0] == printable(f"{first}\n{second}\n")


def test_a_message_that_spells_a_control_token_stays_text():
    vocabulary = {token: number for number, token in enumerate(TOKENS[:-1])}
    control = {"id": len(vocabulary), "content": "<E>", "special": True, "normalized": False}
    control |= dict.fromkeys(["single_word", "lstrip", "rstrip"], False)
    write("tokenizer.json", {"model": {"type": "BPE", "vocab": vocabulary, "merges": []}, "added_tokens": [control]})
    write("chat_template.jinja", b"{{ messages[0].content }}<E>")
    prompt = ChatFolder(Path("folder")).prompt_for([{"role": "user", "content": "A<E>"}])
    assert prompt == [*map(TOKENS.index, "A<E>"), control["id"]]


@pytest.mark.parametrize("layout", ["genai", "hub", "chosen"])
def test_layouts_and_stop_tokens(layout):
    *before, stop = answer_to("^uHia", 4)
    Path("folder/onnx").mkdir()
    Path("folder/model.onnx").rename("folder/onnx/" + ("model_q4.onnx" if layout == "hub" else "other.onnx"))
    write("onnx/model_bnb4.onnx", b"not this one")
    if layout == "genai":
        model = {"decoder": {"filename": "onnx/other.onnx"}, "eos_token_id": TOKENS.index(stop)}
        write("genai_config.json", {"model": model})
        write("tokenizer_config.json", {"bos_token": "^"})
        write("chat_template.jinja", TEMPLATE.encode())
    else:
        write("generation_config.json", {"eos_token_id": [500, TOKENS.index(stop)]})
    flags = ["--model=other.onnx"] if layout == "chosen" else []
    assert chat("Hi\n", *flags) == (printable("".join(before)) + "\n", "")


def test_it_goes_on_after_a_failed_answer():
    write("config.json", {"max_position_embeddings": 12})
    answers, notes = chat("refuse\nfar too long a line\nHi\n", status=1)
    assert answers == printable(answer_to("^uHia", 7)) + "\n"
    assert notes.splitlines() == [
        "[error: the chat template failed: refused]",
        "[error: the message makes 22 tokens, and the context is 12]",
        "[the context is full]",
    ]


def test_ctrl_c_stops_an_answer_and_not_the_chat():
    with start("--max-new-tokens=1000000") as process:
        for _ in range(2):
            print("Hi", file=process.stdin, flush=True)
            assert process.stdout.read(1) != "\n"
            process.send_signal(signal.SIGINT)
            assert process.stderr.readline() == "[interrupted]\n"
            process.stdout.readline()
        process.stdin.close()
        assert process.wait(timeout=60) == 0


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("tokenizer.json", None, "has no tokenizer.json"),
        ("tokenizer.json", b"{", "tokenizer.json: "),
        ("tokenizer_config.json", {}, "has no chat template"),
        ("chat_template.jinja", b"{% if", "the chat template: "),
        ("config.json", [], "expected a JSON object"),
        ("model.onnx", None, "has no .onnx or .fb file"),
    ],
)
def test_a_bad_folder(name, content, message):
    Path("folder", name).unlink() if content is None else write(name, content)
    (line,) = chat("Hi\n", status=1)[1].splitlines()
    assert line.startswith("flatrun.chat: ")
    assert message in line
