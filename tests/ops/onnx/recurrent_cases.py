import numpy as np

from tests.ops.onnx.case import Case, i32, uniform

STEPS, BATCH, FEATURES, UNITS = 4, 3, 6, 5
X = uniform(STEPS, BATCH, FEATURES)
FUNCTIONS = {"Sigmoid": lambda x: 1 / (1 + np.exp(-x)), "Tanh": np.tanh, "Relu": lambda x: np.maximum(x, 0)}


def weights(sides):
    """W, R and B."""
    return [
        uniform(sides, 4 * UNITS, FEATURES) / 2,
        uniform(sides, 4 * UNITS, UNITS) / 2,
        uniform(sides, 8 * UNITS) / 2,
    ]


def by_the_formula(x, w, r, b, lengths, h, c, p, direction, activations):
    """ONNX's reference evaluator knows neither lengths nor activations."""
    y, h, c = np.zeros((STEPS, len(w), BATCH, UNITS), np.float32), h.copy(), c.copy()
    for side, sample in np.ndindex(len(w), BATCH):
        gate, candidate, output = (FUNCTIONS[name] for name in activations[3 * side :][:3])
        peep_in, peep_out, peep_forget = np.split(p[side], 3)
        hidden, cell = h[side, sample], c[side, sample]
        for step in range(lengths[sample])[:: -1 if side or direction == "reverse" else 1]:
            i, o, f, g = np.split(w[side] @ x[step, sample] + r[side] @ hidden + sum(np.split(b[side], 2)), 4)
            cell[:] = gate(f + peep_forget * cell) * cell + gate(i + peep_in * cell) * candidate(g)
            y[step, side, sample] = hidden[:] = gate(o + peep_out * cell) * output(cell)
    return [y, h, c]


def with_all_inputs(direction, activations, layout=0):
    sides = len(activations) // 3
    x, parameters, lengths = X, weights(sides), i32([4, 1, 3])
    h, c, p = uniform(sides, BATCH, UNITS), uniform(sides, BATCH, UNITS, seed=1), uniform(sides, 3 * UNITS)
    y, *last = by_the_formula(x, *parameters, lengths, h, c, p, direction, activations)
    if layout:
        x, h, c, *last = (array.swapaxes(0, 1) for array in (x, h, c, *last))
        y = y.transpose(2, 0, 1, 3)
    options = {"hidden_size": UNITS, "direction": direction, "activations": activations, "layout": layout}
    return Case("LSTM", x, *parameters, lengths, h, c, p, outputs=3, expect=[y, *last], **options)


USUAL = ["Sigmoid", "Tanh", "Tanh"]
CASES = [
    Case("LSTM", X, *weights(1)[:2], hidden_size=UNITS, opset=7),
    Case("LSTM", X, *weights(1), hidden_size=UNITS, outputs=2),
    with_all_inputs("forward", USUAL),
    with_all_inputs("reverse", USUAL),
    with_all_inputs("bidirectional", [*USUAL, "Sigmoid", "Relu", "Sigmoid"]),
    with_all_inputs("bidirectional", USUAL * 2, layout=1),
    Case("LSTM", X[0], *weights(1), error="X must have 3 axes"),
    Case("LSTM", X, *weights(2), error="W must have shape [1, 20, 6]"),
    Case("LSTM", X, *weights(1), i32([4]), error="sequence_lens must have shape [3]"),
    Case("LSTM", X, *weights(1), hidden_size=4, error="hidden_size must be 5"),
    Case("LSTM", X, *weights(1), direction="up", error="cannot be 'up'"),
    Case("LSTM", X, *weights(1), activations=["Tanh"], error="must be 3 activations"),
    Case("LSTM", X, *weights(1), activations=["Elu"] * 3, error="'Elu' is not supported"),
    Case("LSTM", X, *weights(1), input_forget=1, error="input_forget is not supported"),
    Case("LSTM", X, *weights(1), clip=1.0, error="clip"),
]
