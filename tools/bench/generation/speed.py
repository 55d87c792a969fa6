"""Tokens a second, in prompts and in answers. No engine is timed on a length that it has seen."""

from __future__ import annotations

from dataclasses import dataclass
from importlib.metadata import version

from report import row, speed_up, table
from workers import FLATRUN, REFERENCE, Worker, in_turns

from generation.forms import INT4, Form
from generation.setup import ENGINES, Contender, Setup, least_by_engine
from generation.smollm import CACHE_BYTES_PER_TOKEN

TOKENS_PER_TURN = 8
PROMPT_TOKENS_PER_ROUND = 100  # a longer prompt is read in fewer rounds, to keep to this

Workers = dict[Contender, Worker]


@dataclass(frozen=True)
class Result:
    """Each engine's figures for one form, after one context."""

    form: Form
    context: int
    prompt_seconds: dict[str, float]  # for each token
    token_seconds: dict[str, float]
    peak_mb: dict[str, float]
    peak_with_copies_mb: float  # flatrun's; the others make none


def contenders_on(setup: Setup, form: Form) -> list[Contender]:
    """Flash attention speeds up llama.cpp's prompts, and slows its tokens after a long one."""
    llama_cpp = [setup.llama_cpp(form, flash_attention=flash, map_file=False) for flash in (True, False)]
    return [setup.flatrun(form), setup.onnxruntime(form), *llama_cpp]


def time_prompts(setup: Setup, workers: Workers, context: int) -> dict[Contender, float]:
    """Each prompt is a token longer than the one before, and the last has the context's length."""
    rounds = setup.harness.rounds
    rounds = max(1, min(rounds, rounds * PROMPT_TOKENS_PER_ROUND // context, context))
    lengths = {each: iter(range(context + 1 - rounds, context + 1)) for each in workers}

    def read(each: Contender) -> float:
        length = next(lengths[each])
        return workers[each].ask("read", prompt=setup.prompt(length)).value / length

    return in_turns([*workers], rounds, read)


def time_tokens(setup: Setup, workers: Workers) -> dict[Contender, float]:
    """Each turn goes on with the same answer."""

    def write(each: Contender) -> float:
        return workers[each].ask("write", count=TOKENS_PER_TURN).value / TOKENS_PER_TURN

    return in_turns([*workers], setup.harness.rounds, write)


def capacity(setup: Setup) -> int:
    return max(setup.contexts) + setup.harness.rounds * TOKENS_PER_TURN + 1


def measure(setup: Setup, forms: list[Form], threads: int) -> list[Result]:
    contenders = {form: contenders_on(setup, form) for form in forms}
    results = []
    with setup.started([each for some in contenders.values() for each in some], threads, capacity(setup)) as workers:
        for context in sorted(setup.contexts):
            prompts, tokens = time_prompts(setup, workers, context), time_tokens(setup, workers)
            memory = {each: worker.ask("write", count=0) for each, worker in workers.items()}
            peaks = {each: reply.peak_mb for each, reply in memory.items()}
            for form, some in contenders.items():
                prompt, token, peak = (least_by_engine(some, figures) for figures in (prompts, tokens, peaks))
                with_copies = memory[setup.flatrun(form)].peak_with_copies_mb
                results.append(Result(form, context, prompt, token, peak, with_copies))
    return results


def rate_cells(seconds: dict[str, float]) -> list[object]:
    return [*(1 / each for each in seconds.values()), f"{speed_up(seconds):.2f}"]


def print_results(results: list[Result], threads: int, bandwidth: float) -> None:
    columns = "Form", "Context", *ENGINES
    table(f"Tokens a second, threads: {threads}; memory gives {bandwidth:.1f} GB/s", *columns, "Speed-up", "Of memory")
    for each in results:
        bytes_read = each.form.precision.weight_bytes + each.context * CACHE_BYTES_PER_TOKEN
        share = bytes_read / each.token_seconds[FLATRUN] / 1e9 / bandwidth
        row(each.form.name, each.context, *rate_cells(each.token_seconds), f"{share:.0%}")
    table(f"Prompt tokens a second, threads: {threads}", *columns, "Speed-up")
    for each in results:
        row(each.form.name, each.context, *rate_cells(each.prompt_seconds))
    table(f"Peak resident MiB by then, threads: {threads}", *columns, "flatrun with its copy of the file")
    for each in results:
        row(each.form.name, each.context, *each.peak_mb.values(), each.peak_with_copies_mb)


def speed(setup: Setup) -> None:
    print(f"\n{REFERENCE} {version('onnxruntime')}, and the llama.cpp of xllamacpp {version('xllamacpp')}.")
    for threads in setup.harness.threads:
        # The machine's speed drifts, so its memory is timed beside each precision, and the best counts.
        bandwidth, results = 0.0, []
        for forms in setup.by_precision():
            bandwidth = max(bandwidth, setup.harness.peak("memory", threads))
            results += measure(setup, forms, threads)
        print_results(results, threads, bandwidth)


def carried_cache(setup: Setup) -> None:
    """By default at 4 bits, where what a run costs beside its products shows most."""
    columns = "Form", "Threads", "Context", FLATRUN, REFERENCE, "Speed-up"
    table("Tokens a second of a Python loop that carries the cache from run to run", *columns)
    for form in setup.forms(INT4):
        loops = setup.carrying_loops(form)
        for threads in setup.harness.threads:
            with setup.started(loops, threads, capacity(setup)) as workers:
                for context in setup.contexts:
                    for worker in workers.values():
                        worker.ask("read", prompt=setup.prompt(1), skipped=context)
                    row(form.name, threads, context, *rate_cells(least_by_engine(loops, time_tokens(setup, workers))))
