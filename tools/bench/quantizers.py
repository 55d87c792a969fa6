"""ONNX Runtime's tools for lowering a model's precision, with their default options unless said otherwise.

Each writes `path` from the file of `source`, which it finds or makes in the same folder.
"""

from __future__ import annotations

import logging
from pathlib import Path
from types import SimpleNamespace
from typing import Protocol

import numpy as np
import onnx
from models import LENGTH, Model

CALIBRATION_SAMPLES = 8
BLOCK_SIZE = 32


class Source(Protocol):
    def file(self, folder: Path) -> Path: ...


def load(source: Source, path: Path) -> onnx.ModelProto:
    logging.disable(logging.WARNING)  # the tools report on each node
    model = onnx.load(source.file(path.parent))
    model.graph.ClearField("value_info")  # stale once the dynamic quantiser has turned Gemm into MatMul
    return model


def static_int8(source: Model, path: Path, *, signed: bool, reduce_range: bool) -> None:
    """The QDQ form, with a scale for each channel of the weights."""
    from onnxruntime.quantization import QuantType, quantize_static

    batch = source.feeds(CALIBRATION_SAMPLES, LENGTH)
    samples = ({name: array[i, np.newaxis] for name, array in batch.items()} for i in range(CALIBRATION_SAMPLES))
    reader = SimpleNamespace(get_next=lambda: next(samples, None))
    activations = QuantType.QInt8 if signed else QuantType.QUInt8
    quantize_static(
        load(source, path), path, reader, per_channel=True, reduce_range=reduce_range, activation_type=activations
    )


def dynamic_int8(source: Model, path: Path, *, reduce_range: bool) -> None:
    from onnxruntime.quantization import quantize_dynamic

    quantize_dynamic(load(source, path), path, reduce_range=reduce_range)


def four_bits(source: Source, path: Path, *, accuracy_level: int | None) -> None:
    """At accuracy level 4, an engine may round the activations to 8 bits."""
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    quantizer = MatMulNBitsQuantizer(
        load(source, path), block_size=BLOCK_SIZE, is_symmetric=True, accuracy_level=accuracy_level
    )
    quantizer.process()
    quantizer.model.topological_sort()
    path.write_bytes(quantizer.model.model.SerializeToString())


def float16(source: Model, path: Path) -> None:
    """The inputs and outputs stay float32."""
    from onnxruntime.transformers.onnx_model import OnnxModel

    model = OnnxModel(load(source, path))
    model.convert_float_to_float16(use_symbolic_shape_infer=False, keep_io_types=True)
    model.topological_sort()
    path.write_bytes(model.model.SerializeToString())
