"""A token's plan is fused, and serves every length of the cache."""

import json
from collections import Counter
from pathlib import Path

import pytest

from tests.harness.program import output
from tests.language_models.architectures import ARCHITECTURES, LAYERS
from tests.language_models.exports import STYLES, export

# Only a plan for all lengths has resizable kernels. A cache of a fixed size needs none.
CACHE_KERNELS = {"group_query": "resizable:write_rows", "concat": "resizable:concat", "scatter": "plain:write_rows"}


def kernels_of_a_token(file):
    Path("model.onnx").write_bytes(file)
    flags = ["--prompt-tokens", "8", "--new-tokens", "2", "--runs", "1", "--threads", "1", "--profile", "--json"]
    return [step["kernel"] for step in json.loads(output("bench", "model.onnx", "--generate", *flags))["profile"]]


@pytest.mark.parametrize("name", ARCHITECTURES)
@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("precision", ["float32", "float16", "int4_int8"])
def test_the_steps_of_a_token(name, style, precision):
    architecture = ARCHITECTURES[name]
    kernels = kernels_of_a_token(export(name, style, precision))
    assert kernels.count(CACHE_KERNELS[style]) >= 2 * LAYERS

    jobs = Counter(kernel.rpartition(":")[2] for kernel in kernels if kernel.startswith("simd:"))
    assert jobs["attention"] == LAYERS
    assert jobs["rotary"] == 2 * LAYERS * architecture.rotary
    assert jobs["gate"] == LAYERS * architecture.gated
    assert jobs["rms_norm" if architecture.rms_norm else "layer_norm"] == 1 + LAYERS * (2 + 2 * architecture.head_norm)
    # Queries, keys and values share one product, and so do the gate and what it gates.
    assert jobs["block_product_int8" if precision == "int4_int8" else "matmul"] == 1 + 4 * LAYERS
