"""Models that ONNX Runtime saved with channels in blocks, whose size flatrun has to find."""

import numpy as np
import pytest
from onnx import helper

from tests.harness.program import assert_same, declare, failure, feed, make_model, output, run, save

DOMAIN = "com.microsoft.nchwc"
pytestmark = pytest.mark.parametrize("block", [8, 16])


def random(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32) / np.float32(np.prod(shape[1:]) ** 0.5)


def node(op, inputs, result, **attributes):
    return helper.make_node(op, inputs, [result], domain=DOMAIN, **attributes)


def in_blocks(weights, block):
    weights = np.pad(weights, [(0, -len(weights) % block), (0, 0), (0, 0), (0, 0)])
    inner = block if weights.shape[1] >= block else 1
    blocks = weights.reshape(-1, block, weights.shape[1] // inner, inner, 9)
    return blocks.transpose(0, 2, 4, 3, 1).reshape(weights.shape)


def saved(weights, block, after=(), **constants):
    """A convolution to `c`, and then the nodes `after`, the last of which gives the result."""
    filters, channels = weights.shape[:2]
    nodes = [node("ReorderInput", ["x"], "b")] if channels >= block else []
    nodes += [node("Conv", ["b" if nodes else "x", "w"], "c"), *after]
    nodes.append(node("ReorderOutput", nodes[-1].output, "y", channels=filters))
    model = make_model(nodes, [declare("x", None)], ["y"], {"w": in_blocks(weights, block), **constants})
    model.opset_import.append(helper.make_opsetid(DOMAIN, 1))
    return save(model)


def convolved(x, weights):
    return np.einsum("nchwyx,ocyx->nohw", np.lib.stride_tricks.sliding_window_view(x, (3, 3), (2, 3)), weights)


def check(model, weights):
    x = random(2, weights.shape[1], 4, 5) * 10
    assert_same(run(model, {"x": x})["y"], convolved(x, weights), 1e-4)


@pytest.mark.parametrize("shape", [(24, 16, 3, 3), (16, 8, 3, 3)])
def test_shapes_show_the_block_size(block, shape):
    check(saved(random(*shape), block), random(*shape))


def test_filters_of_different_sizes_show_the_block_size(block):
    weights = random(256, 16, 3, 3) * np.exp(random(256, 1, 1, 1) / 2)
    weights[::100] *= 1e-20  # dead filters
    check(saved(weights, block), weights)
    output("convert", "model.onnx", "model.fb")
    check("model.fb", weights)


def test_normalised_filters_show_the_block_size(block):
    """Here the wrong block size gives filters that differ more than the right one does."""
    weights = random(1024, 16, 3, 3) * np.exp(random(1024, 16, 1, 1) * 2)
    weights /= np.sqrt(np.square(weights).sum((1, 2, 3), keepdims=True))
    check(saved(weights, block), weights)


def test_untrained_filters_are_refused(block):
    model = saved(random(1024, 16, 3, 3), block)
    assert "ORT_ENABLE_EXTENDED" in failure("run", model, *feed({"x": random(1, 16, 3, 3)}))


def test_broadcasting_between_reshapes(block):
    after = [
        node("GlobalAveragePool", ["c"], "mean"),
        helper.make_node("Reshape", ["c", "split"], ["c5"]),
        helper.make_node("Reshape", ["mean", "split"], ["mean5"]),
        helper.make_node("Mul", ["c5", "mean5"], ["product5"]),
        helper.make_node("Reshape", ["product5", "joined"], ["product"]),
    ]
    weights, x = random(32, 16, 3, 3), random(2, 16, 4, 5) * 10
    model = saved(weights, block, after, split=[0, 32 // block, 0, 0, block], joined=[0, 32, 0, 0])
    c = convolved(x, weights)
    assert_same(run(model, {"x": x})["y"], c * c.mean((2, 3), keepdims=True), 1e-4)
