"""What a language model's folder says, as Hugging Face, optimum and onnxruntime-genai lay it out."""

import importlib
import json
import re
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn

from flatrun._errors import InvalidArgumentError, InvalidFileError, IoError

Message = dict[str, str]

# In order of preference. Of a repository's variants, the 4-bit one is the fastest on a CPU.
MODEL_PATTERNS = ["model.fb", "model.onnx", "model_q4.onnx", "model*.onnx", "decoder_model_merged*.onnx"]
MODEL_PATTERNS += ["decoder_model*.onnx", "*.onnx", "*.fb"]

SEAM = "\ud800"  # no text has it. What lies on its two sides is tokenised apart


class ChatFolder:
    """The tokenizer, the chat template and the settings. It needs the packages of flatrun[chat]."""

    def __init__(self, path: Path) -> None:
        if not path.is_dir():
            raise IoError(f"{path} is not a folder")
        self.path = path
        self.tokenizer = load_tokenizer(path / "tokenizer.json")
        added = self.config("tokenizer.json").get("added_tokens") or []
        self.control_tokens: list[str] = [token["content"] for token in added if token.get("special")]
        self.genai = section(self.config("genai_config.json"), "model")
        settings = self.config("special_tokens_map.json") | self.config("tokenizer_config.json")
        self.special_tokens = special_tokens_of(settings)
        self.template = compile_template(self.template_source(settings))
        model = self.config("config.json")
        configs = [self.genai, self.config("generation_config.json"), model, section(model, "text_config")]
        self.stop_tokens = {token for config in configs for token in integers(config.get("eos_token_id"))}
        self.stop_tokens.update(integers(self.tokenizer.token_to_id(self.special_tokens.get("eos_token", ""))))
        keys = ["context_length", "max_position_embeddings", "n_positions"]
        lengths = [length for config in configs for key in keys for length in integers(config.get(key)) if length > 0]
        self.context: int | None = min(lengths, default=None)

    def config(self, name: str) -> dict[str, Any]:
        """Empty if there is no such file."""
        path = self.path / name
        try:
            content = json.loads(path.read_bytes()) if path.exists() else {}
        except ValueError as error:
            raise InvalidFileError(f"{path}: {error}") from None
        if not isinstance(content, dict):
            raise InvalidFileError(f"{path}: expected a JSON object")
        return content

    def template_source(self, settings: dict[str, Any]) -> str:
        if (path := self.path / "chat_template.jinja").exists():
            return path.read_text(encoding="utf-8", errors="replace")
        source = settings.get("chat_template") or self.config("chat_template.json").get("chat_template")
        if isinstance(source, list):
            defaults = [named for named in source if isinstance(named, dict) and named.get("name") == "default"]
            source = defaults[0].get("template") if defaults else None
        if not isinstance(source, str):
            raise InvalidFileError(f"{self.path} has no chat template, in chat_template.jinja or tokenizer_config.json")
        return source

    def model_file(self, chosen: Path | None) -> Path:
        """`chosen` may be relative to the folder, or to its onnx/."""
        places = [self.path, self.path / "onnx"]
        if chosen is not None:
            return next((place / chosen for place in places if (place / chosen).is_file()), chosen)
        named = section(self.genai, "decoder").get("filename")
        if isinstance(named, str) and (self.path / named).is_file():
            return self.path / named
        for pattern in MODEL_PATTERNS:
            if found := [file for place in places for file in sorted(place.glob(pattern))]:
                return found[0]
        raise IoError(f"{self.path} has no .onnx or .fb file: name one with --model")

    def prompt_for(self, messages: list[Message]) -> list[int]:
        messages = [message | {"content": self.as_text(message["content"])} for message in messages]
        try:
            text = self.template.render(messages=messages, add_generation_prompt=True, **self.special_tokens)
        except Exception as error:  # a template can raise anything
            raise InvalidArgumentError(f"the chat template failed: {error}") from None
        parts = [self.tokenizer.encode(part, add_special_tokens=False) for part in text.split(SEAM)]
        return [token for part in parts for token in part.ids]

    def as_text(self, content: str) -> str:
        """A message that spells a control token, such as the end of a turn, must not become one."""
        for token in self.control_tokens:
            content = content.replace(token, token[:1] + SEAM + token[1:])
        return content

    def decode(self, tokens: list[int]) -> str:
        return str(self.tokenizer.decode(tokens))


def section(config: dict[str, Any], key: str) -> dict[str, Any]:
    return value if isinstance(value := config.get(key), dict) else {}


def integers(value: object) -> list[int]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, int) and each >= 0]


def special_tokens_of(settings: dict[str, Any]) -> dict[str, str]:
    """Such as bos_token, which templates use."""
    texts = {key: value.get("content") if isinstance(value, dict) else value for key, value in settings.items()}
    return {key: text for key, text in texts.items() if key.endswith("_token") and isinstance(text, str)}


def load_tokenizer(path: Path) -> Any:
    tokenizers = importlib.import_module("tokenizers")
    if not path.is_file():
        raise IoError(f"{path.parent} has no tokenizer.json: give a folder that has one, and the model with --model")
    try:
        tokenizer = tokenizers.Tokenizer.from_file(str(path))
        if hasattr(tokenizer, "compile"):  # from version 1
            tokenizer.truncation = tokenizer.padding = None
            return tokenizer.compile()
    except Exception as error:  # it raises no narrower kind
        raise InvalidFileError(f"{path}: {error}") from None
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def refuse(message: str) -> NoReturn:
    raise ValueError(message)


def compile_template(source: str) -> Any:
    """With the settings and helpers that templates are written for. They come from strangers, hence the sandbox."""
    jinja2, sandbox = map(importlib.import_module, ["jinja2", "jinja2.sandbox"])
    environment = sandbox.ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    environment.globals |= {"raise_exception": refuse, "strftime_now": datetime.now().strftime}
    environment.filters["tojson"] = lambda value, **options: json.dumps(value, **{"ensure_ascii": False} | options)
    # A generation block only marks text for training.
    source = re.sub(r"(\{%-?\s*(?:end)?)generation(\s*-?%\})", r"\1with\2", source)
    try:
        return environment.from_string(source)
    except jinja2.TemplateError as error:
        raise InvalidFileError(f"the chat template: {error}") from None
