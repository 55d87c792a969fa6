"""Formats end in ops/. The runtime asks an op for its properties, and kernels see only primitives."""

import re
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
FORMAT_NAME = re.compile(
    r"onnx|samediff|flatgraph|nd4j|\bjava\b|opset|tensorflow|tf_?lite|tensor_?array"
    r'|graph::Dialect|OpFamily|(\.|->)dialect\b|\.op [=!]= "|names\[0\]',  # asking for a node's format or its op's name
    re.IGNORECASE,
)


@pytest.mark.parametrize(
    "folder", ["runtime/schedule", "runtime/plan", "runtime/execute", "runtime/batching", "runtime/passes", "kernels"]
)
def test_no_format_is_named(folder):
    files = [path for path in (CHECKOUT / folder).rglob("*") if path.suffix in {".cc", ".h", ".cu", ".bazel"}]
    assert files
    mentions = [
        f"{path.relative_to(CHECKOUT)}:{number}: {line.strip()}"
        for path in files
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), start=1)
        if FORMAT_NAME.search(line)
    ]
    assert mentions == []
