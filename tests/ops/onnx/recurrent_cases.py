import numpy as np

from tests.ops.onnx.case import Case, i32, uniform

STEPS, BATCH, FEATURES, UNITS = 4, 4, 6, 5
X = uniform(STEPS, BATCH, FEATURES)
GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
USUAL = {"RNN": ["Tanh"], "GRU": ["Sigmoid", "Tanh"], "LSTM": ["Sigmoid", "Tanh", "Tanh"]}
# Each activation is used with one set of parameters, which are also its alphas and betas in the cases.
FUNCTIONS = {
    "affine": lambda x: x / 2 + 0.25,
    "elu": lambda x: np.where(x < 0, np.expm1(x), x),
    "hardsigmoid": lambda x: np.clip(0.2 * x + 0.5, 0, 1),
    "leakyrelu": lambda x: np.where(x < 0, 0.125 * x, x),
    "relu": lambda x: np.maximum(x, 0),
    "scaledtanh": lambda x: 0.75 * np.tanh(2 * x),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "softplus": lambda x: np.log1p(np.exp(x)),
    "softsign": lambda x: x / (1 + abs(x)),
    "tanh": np.tanh,
    "thresholdedrelu": lambda x: x * (x > 1),
}


def weights(op, sides=1):
    """W, R and B."""
    width = GATES[op] * UNITS
    return [uniform(sides, width, FEATURES) / 2, uniform(sides, width, UNITS) / 2, uniform(sides, 2 * width) / 2]


def advance(op, functions, options, projected, r, bias, states, peepholes):
    """The states after one step. ONNX's reference evaluator knows neither lengths nor activations."""
    limit = options.get("clip", np.inf)

    def apply(which, x):
        return functions[which](np.clip(x, -limit, limit))

    h, *c = states
    z = np.split(projected + r @ h + bias, GATES[op])
    if op == "RNN":
        return [apply(0, z[0])]
    if op == "GRU":
        update, reset, last = apply(0, z[0]), apply(0, z[1]), slice(2 * UNITS, None)
        linear = options.get("linear_before_reset")
        from_h = reset * (r[last] @ h + bias[last]) if linear else r[last] @ (reset * h) + bias[last]
        return [update * h + (1 - update) * apply(1, projected[last] + from_h)]
    peep_in, peep_out, peep_forget = np.split(peepholes, 3)
    opened = apply(0, z[0] + peep_in * c[0])
    forget = 1 - opened if options.get("input_forget") else apply(0, z[2] + peep_forget * c[0])
    cell = forget * c[0] + opened * apply(1, z[3])
    return [apply(0, z[1] + peep_out * cell) * functions[2](cell), cell]


def with_all_inputs(op, direction="forward", activations=None, **options):
    sides = 2 if direction == "bidirectional" else 1
    activations = activations or USUAL[op] * sides
    x, (w, r, b), lengths, p = X, weights(op, sides), i32([4, 1, 0, 3]), uniform(sides, 3 * UNITS)
    first = [uniform(sides, BATCH, UNITS, seed=seed) for seed in range(2 if op == "LSTM" else 1)]
    y, last = np.zeros((STEPS, sides, BATCH, UNITS), np.float32), np.zeros_like(first)
    for side, sample in np.ndindex(sides, BATCH):
        functions = [FUNCTIONS[name.lower()] for name in activations[len(USUAL[op]) * side :]]
        states, (input_bias, bias) = [state[side, sample] for state in first], np.split(b[side], 2)
        for step in range(lengths[sample])[:: -1 if side or direction == "reverse" else 1]:
            projected = w[side] @ x[step, sample] + input_bias
            states = advance(op, functions, options, projected, r[side], bias, states, p[side])
            y[step, side, sample], last[:, side, sample] = states[0], states
    if options.get("layout"):
        x, y, first, last = x.swapaxes(0, 1), y.transpose(2, 0, 1, 3), np.swapaxes(first, 1, 2), last.swapaxes(1, 2)
    inputs = [x, w, r, b, lengths, *first] + ([p] if op == "LSTM" else [])
    options |= {"hidden_size": UNITS, "direction": direction, "activations": activations}
    return Case(op, *inputs, outputs=1 + len(last), expect=[y, *last], **options)


CASES = [
    Case("LSTM", X, *weights("LSTM")[:2], hidden_size=UNITS, opset=7),
    *(Case(op, X, *weights(op)[:2], hidden_size=UNITS) for op in ("RNN", "GRU")),
    *(Case(op, X, *weights(op), hidden_size=UNITS, outputs=2) for op in GATES),
    *(with_all_inputs(op, direction) for op in GATES for direction in ("forward", "reverse")),
    *(with_all_inputs(op, "bidirectional", layout=1) for op in GATES),
    *(with_all_inputs(op, clip=0.5) for op in GATES),
    with_all_inputs("RNN", "bidirectional", ["ThresholdedRelu", "Elu"]),
    with_all_inputs("RNN", "forward", ["Relu", "Tanh"]),
    with_all_inputs("GRU", "bidirectional", linear_before_reset=1),
    with_all_inputs("GRU", "reverse", ["hardsigmoid", "softsign"], linear_before_reset=1),
    with_all_inputs("LSTM", input_forget=1),
    with_all_inputs(
        "LSTM",
        "bidirectional",
        ["Sigmoid", "LeakyRelu", "Affine", "Softsign", "ScaledTanh", "Softplus"],
        activation_alpha=[0.125, 0.5, 0.75],
        activation_beta=[0.25, 2.0],
    ),
    Case("LSTM", X[0], *weights("LSTM"), error="X must have rank 3"),
    Case("LSTM", X, *weights("LSTM", 2), error="B must have shape [1, 40]"),
    Case("GRU", X, *weights("LSTM")[:2], error="W must have shape [1, 15, 6]"),
    Case("LSTM", X, *weights("LSTM"), i32([4]), error="sequence_lens must have shape [4]"),
    Case("RNN", X, *weights("RNN"), i32([4, 5, 1, 1]), error="index 5"),
    Case("LSTM", X, *weights("LSTM"), hidden_size=4, error="hidden_size must be 5"),
    Case("LSTM", X, *weights("LSTM"), direction="up", error="or bidirectional, found 'up'"),
    Case("LSTM", X, *weights("LSTM"), activations=["Tanh"], error="must be 3 activations"),
    Case("GRU", X, *weights("GRU"), activations=["Mish"] * 2, error="'Mish' is not supported"),
    Case("RNN", X, *weights("RNN"), clip=-1.0, error="clip must be above 0"),
]
