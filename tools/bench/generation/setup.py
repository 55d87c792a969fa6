"""What the parts of the generation benchmark share: who competes, and how each is started."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from harness import Harness
from report import Answers
from workers import FLATRUN, REFERENCE, Worker, launched

from generation.engines import BoundOnnxRuntime, Flatrun, flatrun_loop, onnxruntime_loop
from generation.forms import FORMS, Form, Precision, checkpoint
from generation.llama_cpp import LlamaCpp

LLAMA_CPP = "llama.cpp"
ENGINES = [FLATRUN, REFERENCE, LLAMA_CPP]
FIRST_PROMPT = 32  # tokens, which each worker reads as it starts


@dataclass(frozen=True)
class Contender:
    engine: str
    driver: Callable[..., Any]
    file: Path
    settings: tuple[tuple[str, bool], ...] = ()


@dataclass(frozen=True)
class Setup:
    harness: Harness
    answers: Answers
    chosen_forms: list[Form]
    contexts: list[int]

    def forms(self, *usual: Precision) -> list[Form]:
        """Those that were asked for, or else all of these precisions."""
        return self.chosen_forms or [form for form in FORMS.values() if form.precision in usual]

    def by_precision(self) -> list[list[Form]]:
        """The forms of a precision are measured together, so that llama.cpp runs once for them all."""
        groups: dict[Precision, list[Form]] = {}
        for form in self.chosen_forms or FORMS.values():
            groups.setdefault(form.precision, []).append(form)
        return list(groups.values())

    @cached_property
    def text(self) -> list[int]:
        from tokenizers import Tokenizer

        paragraphs = Path(__file__).with_name("text.txt").read_text().split("\n\n")
        unwrapped = "\n\n".join(" ".join(paragraph.split()) for paragraph in paragraphs)
        return list(Tokenizer.from_file(str(checkpoint() / "tokenizer.json")).encode(unwrapped).ids)

    def prompt(self, length: int) -> list[int]:
        return list(islice(cycle(self.text), length))

    def flatrun(self, form: Form, **settings: bool) -> Contender:
        return Contender(FLATRUN, Flatrun, form.file(self.harness.folder), tuple(settings.items()))

    def onnxruntime(self, form: Form) -> Contender:
        """Only GroupQueryAttention lets it keep the cache in place."""
        driver = BoundOnnxRuntime if form.is_genai else onnxruntime_loop
        return Contender(REFERENCE, driver, form.file(self.harness.folder))

    def llama_cpp(self, form: Form, *, flash_attention: bool, map_file: bool) -> Contender:
        settings = ("flash_attention", flash_attention), ("map_file", map_file)
        return Contender(LLAMA_CPP, LlamaCpp, form.precision.gguf_file(self.harness.folder), settings)

    def carrying_loops(self, form: Form) -> tuple[Contender, Contender]:
        file = form.file(self.harness.folder)
        return Contender(FLATRUN, flatrun_loop, file), Contender(REFERENCE, onnxruntime_loop, file)

    @contextmanager
    def started(
        self, contenders: Sequence[Contender], threads: int, capacity: int
    ) -> Iterator[dict[Contender, Worker]]:
        """Workers that were started one by one. Each one's first reply has its seconds to the first token."""
        job = {"threads": threads, "capacity": max(capacity, FIRST_PROMPT + 1), "prompt": self.prompt(FIRST_PROMPT)}
        modules = [Path(__file__).parents[1], self.harness.tools / "python/site", os.environ["PYTHONPATH"]]
        workers = {}
        with ExitStack() as stack:
            for each in dict.fromkeys(contenders):
                own = {"driver": each.driver.__name__, "file": str(each.file), "settings": dict(each.settings)}
                python = ["env", f"PYTHONPATH={':'.join(map(str, modules))}", sys.executable, "-P"]
                command = [*python, "-m", "generation.worker", json.dumps(job | own)]
                start = time.monotonic()
                workers[each] = stack.enter_context(launched(self.harness, f"{each.engine} on {each.file}", command))
                first = workers[each].receive()
                workers[each].first = replace(first, value=first.value - start)
            yield workers


def least_by_engine(contenders: Sequence[Contender], figures: dict[Contender, float]) -> dict[str, float]:
    """An engine that competes with several settings gets the best of them, for each figure anew."""
    engines = dict.fromkeys(each.engine for each in contenders)
    return {engine: min(figures[each] for each in contenders if each.engine == engine) for engine in engines}
