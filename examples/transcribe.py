"""Writes down the speech in an audio file, with Whisper as optimum exports it. See README.md here."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

import soundfile
import soxr
from transformers import WhisperProcessor

import flatrun


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("audio", type=Path)
    parser.add_argument("--language", default="en", help="for a multilingual model")
    args = parser.parse_args()
    processor = WhisperProcessor.from_pretrained(args.folder)
    config = json.loads((args.folder / "generation_config.json").read_text())
    encoder = flatrun.load(args.folder / "encoder_model.onnx")
    decoder = flatrun.load(args.folder / "decoder_model_merged.onnx")

    task = [f"<|{args.language}|>", "<|transcribe|>"] if config.get("is_multilingual") else []
    prompt = processor.tokenizer.convert_tokens_to_ids(["<|startoftranscript|>", *task, "<|notimestamps|>"])
    extractor = processor.feature_extractor
    channels, rate = soundfile.read(args.audio, dtype="float32", always_2d=True)
    samples = soxr.resample(channels.mean(axis=1), rate, extractor.sampling_rate)

    for start in range(0, len(samples), extractor.n_samples):  # Whisper hears 30 seconds at a time
        window = samples[start : start + extractor.n_samples]
        features = extractor(window, sampling_rate=extractor.sampling_rate, return_tensors="np").input_features
        tokens = flatrun.generate(
            decoder,
            prompt,
            max_new_tokens=config["max_length"] - len(prompt),
            encoder=encoder,
            inputs={"input_features": features},
            stop_tokens=config["eos_token_id"],
            suppress_tokens=config.get("suppress_tokens"),
        )
        text = processor.decode(list(tokens), skip_special_tokens=True, clean_up_tokenization_spaces=False)
        print(text.strip())


if __name__ == "__main__":
    main()
