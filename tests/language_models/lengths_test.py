"""What a model has planned for some lengths of its cache must not be used for one at which the graph differs."""

import numpy as np
import pytest
from onnx import TensorProto, helper

import flatrun
from tests.harness.program import assert_same
from tests.language_models.graph import Graph
from tests.language_models.reading import CarriedCache

ODD_ONE = 23
TABLE = np.arange(40.0) + 1
LENGTHS = 45


def branch(g, condition, then, otherwise):
    def giving(value):
        return helper.make_graph(
            [helper.make_node("Identity", [value], [f"{value}_chosen"])],
            "branch",
            [],
            [helper.make_empty_tensor_value_info(f"{value}_chosen")],
        )

    return g.If(condition, then_branch=giving(then), else_branch=giving(otherwise))


def as_float(g, x):
    return g.Cast(x, to=TensorProto.FLOAT)


def count_of(g, x):
    """A number that is known from a shape."""
    return as_float(g, g.Size(x))


# Each is given the graph, the length of the past, and a vector with an element for each row of the present.
TWISTS = {
    "branches at one length": lambda g, n, x: branch(g, g.Equal(n, ODD_ONE), g.Neg(x), x),
    "branches from one length on": lambda g, n, x: branch(g, g.Less(n, ODD_ONE), g.Neg(x), x),
    "branches on parity": lambda g, n, x: branch(g, g.Equal(g.Mod(n, 2), 0), g.Neg(x), x),
    "selects at one length": lambda g, n, x: g.Where(g.Equal(n, ODD_ONE), 0.0, x),
    "selects by a cast to bool": lambda g, n, x: g.Where(g.Cast(g.Sub(n, ODD_ONE), to=TensorProto.BOOL), x, 0.0),
    "selects between two lengths": lambda g, n, x: g.Where(g.Less(g.Mul(g.Sub(n, 20), g.Sub(n, 25)), 0), 0.0, x),
    "has a shape of its own at one length": lambda g, n, x: g.Tile(x, g.Where(g.Equal(n, ODD_ONE), [2], [1])),
    "divides": lambda g, n, x: g.Div(x, as_float(g, g.Sub(n, ODD_ONE))),
    "divides the length": lambda g, n, x: g.Mul(x, as_float(g, g.Div(n, ODD_ONE))),
    "divides by the length": lambda g, n, x: g.Mul(x, as_float(g, g.Div(100, g.Add(n, 1)))),
    "takes a remainder": lambda g, n, x: g.Gather(x, g.Mod(n, 3)),
    "clamps the length": lambda g, n, x: g.Mul(x, as_float(g, g.Min(n, ODD_ONE))),
    "takes a distance": lambda g, n, x: g.Mul(x, as_float(g, g.Abs(g.Sub(n, ODD_ONE)))),
    "overflows a narrow type": lambda g, n, x: g.Mul(x, as_float(g, g.Cast(g.Mul(n, 11), to=TensorProto.UINT8))),
    "takes a mean": lambda g, n, x: g.ReduceMean(x),
    "keeps a window": lambda g, n, x: g.Slice(x, [-ODD_ONE], [2**62]),
    "keeps the start": lambda g, n, x: g.Slice(x, [0], [ODD_ONE]),
    "drops the start": lambda g, n, x: g.Slice(x, [ODD_ONE], [2**62]),
    "slices with a step": lambda g, n, x: g.Slice(x, [0], [2**62], [0], [2]),
    "slices half": lambda g, n, x: g.Slice(x, [0], g.vector(g.Div(n, 2))),
    "slices from a start that wraps": lambda g, n, x: g.Slice(x, g.vector(g.Sub(n, ODD_ONE)), [2**62]),
    "slices a table to its end": lambda g, n, x: g.Slice(TABLE, [0], g.vector(n)),
    "slices less as the cache grows": lambda g, n, x: g.ReduceSum(
        g.Slice(np.arange(7500.0).reshape(3, 2500) % 7, g.vector(n), [-1], [1]), [1]
    ),
    "slices a table at a few lengths": lambda g, n, x: count_of(
        g, g.Slice(TABLE[:4], g.vector(g.Sub(n, 30)), g.vector(g.Sub(n, 28)))
    ),
    "slices a table at a few more": lambda g, n, x: count_of(
        g, g.Slice(TABLE, g.vector(g.Add(n, 20)), g.vector(g.Mul(n, 3)))
    ),
    "gathers with an index that wraps": lambda g, n, x: g.Gather(TABLE, g.Sub(n, ODD_ONE)),
    "counts at a few lengths": lambda g, n, x: count_of(g, g.Range(0, g.Mul(g.Sub(n, 20), g.Sub(25, n)), 1)),
    "counts in steps": lambda g, n, x: count_of(g, g.Range(0, n, ODD_ONE)),
    "pads to a multiple": lambda g, n, x: g.Pad(x, g.vector(0, g.Mod(g.Neg(n), 8))),
    "moves a diagonal": lambda g, n, x: g.Trilu(g.Mul(x, np.ones((3, 1))), g.Sub(ODD_ONE, n)),
    "is one-hot at a few lengths": lambda g, n, x: g.OneHot(g.Sub(n, ODD_ONE), 4, [0.0, 1.0]),
}


def twisted(twist):
    """Attention on a cache that grows, as a resizable plan would serve it, and one more output."""
    g = Graph()
    new = g.input("new", [1, 1, 1, 16])
    present = []
    for name in ("key", "value"):
        present.append(g.Concat(g.input(f"past_key_values.0.{name}", [1, 1, "past", 16]), new, axis=2))
        g.output(f"present.0.{name}", present[-1], [1, 1, "total", 16])
    g.output("mixed", g.Attention(new, *present))
    length = g.extent("past_key_values.0.key", 2)
    g.output("twisted", twist(g, length, g.input("row", ["total"])))
    return g.to_bytes(opset=23)


@pytest.mark.parametrize("twist", TWISTS)
def test_each_length_gives_what_a_new_model_gives(twist):
    file = twisted(TWISTS[twist])
    carried, session = CarriedCache(flatrun.load(file, threads=1)), flatrun.load(file, threads=1).session()
    random = np.random.default_rng(0)
    for length in range(LENGTHS):
        inputs = {"new": random.normal(size=(1, 1, 1, 16)), "row": random.integers(1, 100, length + 1)}
        fresh = CarriedCache(flatrun.load(file, threads=1))
        fresh.cache = carried.cache
        expected = fresh.run(inputs)
        for found in (carried.run(inputs), session.run(inputs)):
            assert_same(found["twisted"], expected["twisted"])
            assert_same(found["mixed"], expected["mixed"], tolerance=1e-5)
