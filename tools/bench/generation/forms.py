"""The files that the usual exporters make of the language model. Each is made on first use."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import quantizers
from models import made_once

from generation.smollm import MATRIX_WEIGHTS, REPOSITORY


@dataclass(frozen=True)
class Precision:
    # That flatrun keeps of each weight, with its share of a scale for each block of 32. The model was trained in
    # bfloat16, so its float32 weights and its scales are exact in 16 bits.
    bits: float
    gguf_type: str

    @property
    def weight_bytes(self) -> float:
        return MATRIX_WEIGHTS * self.bits / 8

    def gguf_file(self, folder: Path) -> Path:
        return made_once(folder / f"smollm2_{self.gguf_type.lower()}.gguf", partial(export_gguf, self.gguf_type))


FLOAT32, INT8, INT4 = Precision(16, "F32"), Precision(8.5, "Q8_0"), Precision(4.5, "Q4_0")


@dataclass(frozen=True)
class Form:
    name: str
    precision: Precision
    export: Callable[[Path], None]
    is_genai: bool = False  # a folder with external data, and GroupQueryAttention

    def file(self, folder: Path) -> Path:
        if self.is_genai:
            return made_once(folder / f"smollm2_{self.name}", self.export) / "model.onnx"
        return made_once(folder / f"smollm2_{self.name}.onnx", self.export)


@cache
def checkpoint() -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    disable_progress_bars()
    return Path(snapshot_download(REPOSITORY, allow_patterns=["*.json", "merges.txt", "model.safetensors"]))


def run_exporter(module: str, *arguments: object, **variables: str) -> None:
    """In a process of its own, whose chatter is shown only if it fails."""
    # Otherwise a wheel may load the system's C++ library first, which is too old for conda-forge's PyTorch.
    variables |= {"LD_LIBRARY_PATH": f"{sys.prefix}/lib", "ORT_DISABLE_TELEMETRY": "1"}
    command = [sys.executable, "-m", module, *map(str, arguments)]
    ended = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    if ended.returncode != 0:
        raise ChildProcessError(f"{module} failed:\n{ended.stderr}")


def export_genai(precision: str, options: list[str], folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        places = "--input", checkpoint(), "--output", folder, "--cache_dir", scratch
        target = "--precision", precision, "--execution_provider", "cpu"
        run_exporter(
            "onnxruntime_genai.models.builder", *places, *target, "--extra_options", "hf_token=false", *options
        )


def export_optimum(path: Path) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        arguments = "--model", checkpoint(), "--task", "text-generation-with-past", scratch
        run_exporter("optimum.exporters.onnx", *arguments, PYTHONPATH=os.environ["FLATRUN_OPTIMUM"])
        Path(scratch, "model.onnx").rename(path)


def export_gguf(type_name: str, path: Path) -> None:
    from generation.gguf_export import write_gguf

    write_gguf(checkpoint(), path, type_name)


FLOAT_TABLE = ["op_types_to_quantize=MatMul", "shared_embeddings=false"]
OPTIMUM_FLOAT32 = Form("optimum_float32", FLOAT32, export_optimum)
FORMS = {
    form.name: form
    for form in [
        Form("genai_float32", FLOAT32, partial(export_genai, "fp32", []), is_genai=True),
        OPTIMUM_FLOAT32,
        Form("genai_int8", INT8, partial(export_genai, "int8", FLOAT_TABLE), is_genai=True),
        Form("genai_int4", INT4, partial(export_genai, "int4", []), is_genai=True),
        Form("optimum_int4", INT4, partial(quantizers.four_bits, OPTIMUM_FLOAT32, accuracy_level=4)),
    ]
}
