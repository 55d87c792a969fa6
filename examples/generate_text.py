"""Continues a text with GPT-2, a token at a time, keeping each layer's keys and values. See README.md here."""

from __future__ import annotations

import argparse
from collections.abc import Iterator

import numpy as np
from tokenizers import Tokenizer

import flatrun


def generate(model: flatrun.Model, prompt: list[int], count: int) -> Iterator[int]:
    """The likeliest token each time."""
    # Each is [batch, heads, tokens, head size], and starts with no tokens.
    past = {
        cache.name: np.empty((1, cache.shape[1] or 0, 0, cache.shape[3] or 0), np.float32)
        for cache in model.inputs
        if cache.name.startswith("past_") and cache.shape
    }
    fresh = prompt
    for length in range(len(prompt), len(prompt) + count):
        results = model.run({"input_ids": np.array([fresh]), "attention_mask": np.ones((1, length), np.int64), **past})
        past = {name: results[name.replace("past_", "present_")] for name in past}
        fresh = [int(results["logits"][0, -1].argmax())]
        yield fresh[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("prompt")
    parser.add_argument("--tokens", type=int, default=20)
    args = parser.parse_args()
    tokenizer = Tokenizer.from_pretrained("openai-community/gpt2")
    prompt = tokenizer.encode(args.prompt).ids
    print(tokenizer.decode([*prompt, *generate(flatrun.load(args.model), prompt, args.tokens)]))


if __name__ == "__main__":
    main()
