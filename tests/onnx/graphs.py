"""Small ONNX models in ONNX's text syntax, for the tests of what is more than one node."""

import copy
import hashlib
import os
from pathlib import Path

import numpy as np
import onnx.parser
from onnx import numpy_helper

from tests.harness.program import assert_same, failure, feed, output, run, save


def parse(source, opset=21):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}, "acme" : 1]>\n{source}')


def with_defaults(model, inputs, constants=None):
    """A copy in which these inputs have values. Those that are only among `constants` are inputs no longer."""
    model = copy.deepcopy(model)
    for name, value in ((constants or {}) | inputs).items():
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
    for info in list(model.graph.input):
        if constants and info.name not in inputs:
            model.graph.input.remove(info)
    return model


def leave_seed(model, inputs):
    """As tests/support/seeds.h."""
    if folder := os.environ.get("FUZZ_SEEDS"):
        content = with_defaults(model, inputs).SerializeToString()
        Path(folder, hashlib.sha256(content).hexdigest()).write_bytes(content)


def check(model, *runs):
    """Each run is the inputs, then a list of the outputs. They hold without the optimiser and after converting too."""
    output("convert", save(model), "converted.fb")
    for inputs, expected in runs:
        leave_seed(model, inputs)
        for path, *flags in ["model.onnx"], ["model.onnx", "--no-optimize"], ["converted.fb"]:
            found = run(path, inputs, *flags)
            for declared, result in zip(model.graph.output, expected, strict=True):
                assert_same(found[declared.name], result)


def refusal(model, inputs=None, *flags):
    return failure("run", save(model), *(feed(inputs) if inputs else []), *flags)
