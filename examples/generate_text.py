"""Continues a text with a language model. See README.md here."""

from __future__ import annotations

import argparse
from pathlib import Path

from transformers import AutoTokenizer

import flatrun


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="has model.onnx and the tokenizer")
    parser.add_argument("prompt")
    parser.add_argument("--tokens", type=int, default=20)
    parser.add_argument("--temperature", type=float)
    args = parser.parse_args()
    tokenizer = AutoTokenizer.from_pretrained(args.folder)
    model = flatrun.load(args.folder / "model.onnx")
    prompt = tokenizer.encode(args.prompt)
    tokens = flatrun.generate(model, prompt, max_new_tokens=args.tokens, temperature=args.temperature)
    print(tokenizer.decode([*prompt, *tokens]))


if __name__ == "__main__":
    main()
