"""What a process takes to give its first token, and whether it grows over a long answer."""

from __future__ import annotations

from itertools import pairwise

from report import row, speed_up, table
from scenarios import MOST_LOADS
from workers import Reply, in_turns

from generation.forms import INT4, Form
from generation.setup import ENGINES, FIRST_PROMPT, Contender, Setup, least_by_engine
from generation.smollm import CACHE_BYTES_PER_TOKEN

SHORT_ANSWER = 8  # tokens
LONG_ANSWER_MARKS = [100, 500, 1000, 1500, 2000]


def contenders_on(setup: Setup, form: Form) -> list[Contender]:
    llama_cpp = [setup.llama_cpp(form, flash_attention=True, map_file=map_file) for map_file in (True, False)]
    return [setup.flatrun(form), setup.onnxruntime(form), *llama_cpp]


def start(setup: Setup) -> None:
    """flatrun competes as it loads by default. What map_file changes is shown beside it."""
    threads, rounds = max(setup.harness.threads), min(setup.harness.rounds, MOST_LOADS)
    answered: dict[Contender, Reply] = {}

    def first_token_ms(each: Contender) -> float:
        with setup.started([each], threads, FIRST_PROMPT + SHORT_ANSWER + 1) as workers:
            answered[each] = workers[each].ask("write", count=SHORT_ANSWER)
            return 1000 * workers[each].first.value

    times, memory = [], []
    for forms in setup.by_precision():
        mapping = {form: setup.flatrun(form, map_file=True) for form in forms}
        everyone = {each: None for form in forms for each in [*contenders_on(setup, form), mapping[form]]}
        ms = in_turns([*everyone], rounds, first_token_ms)
        peaks = {each: reply.peak_mb for each, reply in answered.items()}
        for form in forms:
            least = least_by_engine(contenders_on(setup, form), ms)
            times.append([form.name, *least.values(), f"{speed_up(least):.2f}", ms[mapping[form]]])
            least = least_by_engine(contenders_on(setup, form), peaks)
            memory.append(
                [form.name, *least.values(), answered[setup.flatrun(form)].peak_with_copies_mb, peaks[mapping[form]]]
            )
    title = f"ms from starting a process to the first token, for a prompt of {FIRST_PROMPT}; threads: {threads}"
    table(title, "Form", *ENGINES, "Speed-up", "flatrun with map_file")
    for cells in times:
        row(*cells)
    title = f"Peak resident MiB after {SHORT_ANSWER} more tokens"
    table(title, "Form", *ENGINES, "flatrun with its copy of the file", "flatrun with map_file")
    for cells in memory:
        row(*cells)


def long_answer(setup: Setup) -> None:
    """By default at 4 bits, which is the quickest, and where growth would show most."""
    threads = max(setup.harness.threads)
    columns = [f"{mark:,} tokens" for mark in LONG_ANSWER_MARKS]
    table(f"flatrun's resident MiB during an answer, without the cache; threads: {threads}", "Form", *columns)
    for form in setup.forms(INT4):
        ours, cells = setup.flatrun(form), []
        with setup.started([ours], threads, FIRST_PROMPT + LONG_ANSWER_MARKS[-1]) as workers:
            for written, mark in pairwise([1, *LONG_ANSWER_MARKS]):
                resident = workers[ours].ask("write", count=mark - written).resident_mb
                cells.append(f"{resident - (FIRST_PROMPT + mark) * CACHE_BYTES_PER_TOKEN / 2**20:.1f}")
        row(form.name, *cells)
