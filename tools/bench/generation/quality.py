"""Whether flatrun's text is ONNX Runtime's: the same tokens in float32, and as low a perplexity when quantised."""

from __future__ import annotations

import numpy as np
from report import row, table
from workers import FLATRUN, REFERENCE

from generation.forms import FLOAT32, INT4, INT8
from generation.setup import FIRST_PROMPT, LLAMA_CPP, Setup

GREEDY_TOKENS = 200
ONE_BY_ONE = 48  # of the text's tokens
MOST_PERPLEXITY = 1.01  # times the reference's


def same_at_the_start(got: np.ndarray, want: np.ndarray) -> int:
    return int(np.cumprod(got == want).sum())


def greedy_tokens(setup: Setup) -> None:
    """llama.cpp rounds its cache, so it may part from the others. Its count shows that it has the same model."""
    table(f"Of {REFERENCE}'s first {GREEDY_TOKENS} greedy tokens, how many come first from", "Form", FLATRUN, LLAMA_CPP)
    for forms in setup.by_precision():
        if forms[0].precision != FLOAT32:
            continue
        llama_cpp = setup.llama_cpp(forms[0], flash_attention=True, map_file=True)
        pairs = {form: (setup.flatrun(form), setup.onnxruntime(form)) for form in forms}
        everyone = [llama_cpp, *(each for pair in pairs.values() for each in pair)]
        with setup.started(everyone, max(setup.harness.threads), FIRST_PROMPT + GREEDY_TOKENS) as workers:
            for worker in workers.values():
                worker.ask("write", count=GREEDY_TOKENS - 1)
            tokens = {each: worker.results()["tokens"] for each, worker in workers.items()}
        for form, (ours, reference) in pairs.items():
            same = same_at_the_start(tokens[ours], tokens[reference])
            row(form.name, same, same_at_the_start(tokens[llama_cpp], tokens[reference]))
            if same < GREEDY_TOKENS:
                setup.answers.wrong.append(f"{form.name} (only {same} tokens are {REFERENCE}'s)")


def perplexities(setup: Setup) -> None:
    table(f"Perplexity on a text of {len(setup.text)} tokens", "Form", FLATRUN, REFERENCE, f"Over {REFERENCE}'s")
    for form in setup.forms(FLOAT32, INT8, INT4):
        with setup.started(setup.carrying_loops(form), max(setup.harness.threads), len(setup.text)) as workers:
            ours, theirs = (
                worker.ask("perplexity", text=setup.text, one_by_one=ONE_BY_ONE).value for worker in workers.values()
            )
        row(form.name, f"{ours:.3f}", f"{theirs:.3f}", f"{ours / theirs:.4f}")
        if not ours <= MOST_PERPLEXITY * theirs:
            setup.answers.wrong.append(f"{form.name} (a perplexity of {ours:.3f}, and {REFERENCE} {theirs:.3f})")
