"""Talks with a language model in the terminal. Ctrl-C stops an answer, and Ctrl-D ends the chat."""

import argparse
import contextlib
import importlib
import io
import re
import signal
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from flatrun._chat_folder import ChatFolder
from flatrun._conversation import Conversation
from flatrun._errors import Error
from flatrun._generate import generate
from flatrun._model import load

# All but tab and newline. A terminal would obey them.
CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    return CONTROL_CHARACTERS.sub(lambda found: "" if found[0] == "\r" else f"\\x{ord(found[0]):02x}", text)


class Terminal:
    """Answers go to standard output, and all else to standard error."""

    def __init__(self) -> None:
        self.is_inside_line = False
        for stream in sys.stdin, sys.stdout:
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="replace")

    def questions(self) -> Iterator[str]:
        is_interactive = sys.stdin.isatty() and sys.stdout.isatty()
        if is_interactive:
            with contextlib.suppress(ImportError):
                importlib.import_module("readline")  # gives `input` editing and a history
        with contextlib.suppress(EOFError):
            while True:
                if question := input("> " if is_interactive else "").strip():
                    yield question
        if is_interactive:
            print()

    def show(self, text: str) -> None:
        self.is_inside_line = True
        print(printable(text), end="", flush=True)

    def end_line(self) -> None:
        if self.is_inside_line:
            print(flush=True)
        self.is_inside_line = False

    def note(self, message: str) -> None:
        self.end_line()
        print(f"[{printable(message)}]", file=sys.stderr)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m flatrun.chat", description=__doc__)
    parser.add_argument("folder", type=Path, help="has tokenizer.json, a chat template and the model")
    parser.add_argument("--model", type=Path, metavar="FILE", help="the model's file, if not the folder's usual one")
    parser.add_argument("--system", metavar="TEXT", help="a system message")
    parser.add_argument("--max-new-tokens", type=int, default=2048, metavar="N", help="of an answer (default: 2048)")
    parser.add_argument("--temperature", type=float, metavar="T", help="without it, each token is the likeliest")
    parser.add_argument("--top-k", type=int, metavar="K", help="draw only from the K likeliest tokens")
    parser.add_argument("--top-p", type=float, metavar="P", help="draw only from the likeliest that add up to P")
    parser.add_argument("--seed", type=int, metavar="N", help="makes the draws repeatable")
    parser.add_argument("--threads", type=int, metavar="N", help="default: all that the process may use")
    parser.add_argument("--device", default="cpu", help="cpu, cuda or cuda:N")
    return parser.parse_args()


def chat(arguments: argparse.Namespace) -> bool:
    """Whether no answer failed."""
    folder = ChatFolder(arguments.folder)
    model = load(folder.model_file(arguments.model), threads=arguments.threads, device=arguments.device)
    options = {name: getattr(arguments, name) for name in ["max_new_tokens", "temperature", "top_k", "top_p", "seed"]}
    generate(model, [0], **options)  # refuses a model or an option that cannot work, and runs nothing
    terminal = Terminal()
    conversation = Conversation(model, folder, terminal.note, arguments.system)
    succeeded = True
    for question in terminal.questions():
        try:
            conversation.answer(question, terminal.show, **options)
        except KeyboardInterrupt:
            terminal.note("interrupted")
        except Error as error:
            terminal.note(f"error: {error}")
            succeeded = False
        terminal.end_line()
    return succeeded


def main() -> None:
    arguments = parse_arguments()
    if missing := [name for name in ["tokenizers", "jinja2"] if find_spec(name) is None]:
        sys.exit(f"flatrun.chat needs {' and '.join(missing)}: pip install 'flatrun[chat]'")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # ends quietly when the reader of a pipe has gone
    try:
        sys.exit(0 if chat(arguments) else 1)
    except KeyboardInterrupt:
        print(file=sys.stderr)
        sys.exit(128 + signal.SIGINT)
    except (Error, OSError) as error:
        sys.exit(f"flatrun.chat: {printable(str(error))}")


if __name__ == "__main__":
    main()
