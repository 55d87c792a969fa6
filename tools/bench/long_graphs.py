"""Graphs of a given number of nodes, each with the result that NumPy gives for the input `x`."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from small_graphs import Graph

WIDTH = 8


def elementwise_chain(nodes: int, x: np.ndarray) -> tuple[Graph, np.ndarray]:
    graph, value = Graph(x.shape), "input"
    for shift in graph.weights(nodes // 2, WIDTH):
        value = graph.op("Tanh", graph.op("Add", value, shift))
        x = np.tanh(x + shift)
    return graph, x


def dense_chain(nodes: int, x: np.ndarray) -> tuple[Graph, np.ndarray]:
    graph, value = Graph(x.shape), "input"
    for _ in range(nodes // 3):
        weights, bias = graph.weights(WIDTH, WIDTH, fan_in=WIDTH), graph.weights(WIDTH)
        value = graph.op("Tanh", graph.op("Add", graph.op("MatMul", value, weights), bias))
        x = np.tanh(x @ weights + bias)
    return graph, x


def fan_in(nodes: int, x: np.ndarray) -> tuple[Graph, np.ndarray]:
    graph = Graph(x.shape)
    shifts = graph.weights(nodes // 2, 1, WIDTH)
    graph.op("Sum", *(graph.op("Tanh", graph.op("Add", "input", shift)) for shift in shifts))
    return graph, np.tanh(x + shifts).sum(0, np.float64)


SHAPES: dict[str, Callable[[int, np.ndarray], tuple[Graph, np.ndarray]]] = {
    "Elementwise chain": elementwise_chain,
    "Chain of dense layers": dense_chain,
    "Fan-in to one sum": fan_in,
}
