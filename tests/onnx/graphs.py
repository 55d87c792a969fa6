"""Small ONNX models in ONNX's text syntax, for the tests of what is more than one node."""

import onnx.parser

from tests.harness.program import assert_same, failure, feed, output, run, save


def parse(source, opset=21):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}, "acme" : 1]>\n{source}')


def check(model, *runs):
    """Each run is the inputs, then a list of the outputs. They hold without the optimiser and after converting too."""
    output("convert", save(model), "converted.fb")
    for inputs, expected in runs:
        for path, *flags in ["model.onnx"], ["model.onnx", "--no-optimize"], ["converted.fb"]:
            found = run(path, inputs, *flags)
            for declared, result in zip(model.graph.output, expected, strict=True):
                assert_same(found[declared.name], result)


def refusal(model, inputs=None, *flags):
    return failure("run", save(model), *(feed(inputs) if inputs else []), *flags)
