"""The distributions of the random ops, and what a seed decides. Tolerances are at least five standard errors."""

import numpy as np
import pytest
from onnx import helper

from tests.harness.program import make_model, run, save

DRAWS = 40000


def draw(op, *inputs, outputs=("y",), **attributes):
    constants = {f"x{index}": value for index, value in enumerate(inputs)}
    results = run(
        save(make_model([helper.make_node(op, constants, outputs, **attributes)], [], outputs, constants)), {}
    )
    return [results[name] for name in outputs]


def test_uniform():
    [y] = draw("RandomUniform", shape=[DRAWS], low=-1.0, high=3.0, seed=1.0)
    assert np.quantile(y, [0, 0.25, 0.5, 1]) == pytest.approx([-1, 0, 1, 3], abs=0.05)


def test_normal():
    [y] = draw("RandomNormalLike", np.zeros(DRAWS), mean=1.0, scale=2.0, seed=1.0)
    assert np.quantile(y, [0.1587, 0.5, 0.9772]) == pytest.approx([-1, 1, 5], abs=0.15)


def test_bernoulli():
    [y] = draw("Bernoulli", np.tile([0.1, 0.7], (DRAWS, 1)), seed=1.0)
    assert y.mean(axis=0) == pytest.approx([0.1, 0.7], abs=0.015)


def test_multinomial():
    chances = np.array([[0.2, 0.5, 0.3], [0.6, 0.1, 0.3]])
    [y] = draw("Multinomial", np.log(chances) + 9, sample_size=DRAWS, seed=1.0)
    assert np.array([np.bincount(row) for row in y]) / DRAWS == pytest.approx(chances, abs=0.015)


def test_dropout_in_training():
    y, mask = draw("Dropout", np.ones(DRAWS), 0.75, True, outputs=("y", "mask"), seed=1)
    assert mask.mean() == pytest.approx(0.25, abs=0.015)
    assert np.array_equal(y, 4.0 * mask)


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "seeds"),
    [
        ("RandomUniform", [], {"shape": [64]}, (0.0, 0.5)),
        ("RandomNormal", [], {"shape": [64]}, (0.0, 0.5)),
        ("RandomUniformLike", [np.zeros(64)], {}, (0.0, 0.5)),
        ("RandomNormalLike", [np.zeros(64)], {}, (0.0, 0.5)),
        ("Bernoulli", [np.full(64, 0.5)], {}, (0.0, 0.5)),
        ("Multinomial", [np.zeros((1, 4))], {"sample_size": 64}, (0.0, 0.5)),
        ("Dropout", [np.ones(64), 0.5, True], {}, (2**60, 2**60 + 1)),
    ],
)
def test_a_seed_decides_the_numbers(op, inputs, attributes, seeds):
    def numbers(**seed):
        return draw(op, *inputs, **attributes, **seed)[0].tolist()

    first = numbers(seed=seeds[0])
    assert numbers(seed=seeds[0]) == first
    assert numbers(seed=seeds[1]) != first
    assert numbers() != numbers()


def test_draws_with_one_seed_continue_its_sequence():
    nodes = [helper.make_node("RandomUniform", [], [name], shape=[8], seed=1.0) for name in "ab"]
    results = run(save(make_model(nodes, [], ["a", "b"])), {})
    assert not np.array_equal(results["a"], results["b"])
