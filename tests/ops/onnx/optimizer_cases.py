from tests.ops.onnx.case import Case, f32, i64, positive

ADAGRAD, ADAM, MOMENTUM = (f"ai.onnx.preview.training.{name}" for name in ("Adagrad", "Adam", "Momentum"))
FRICTION = {"alpha": 0.9, "beta": 0.5, "norm_coefficient": 0.1}


def operands(count, kinds):
    """The rate, the count, and each kind of operand for two tensors."""
    return [f32(0.1), i64(count), *(positive(*shape, seed=kind) for kind in range(kinds) for shape in ([3], [2, 2]))]


CASES = [
    Case(ADAGRAD, *operands(3, 3), outputs=4, decay_factor=0.5, epsilon=0.25, norm_coefficient=0.1),
    Case(ADAM, *operands(0, 4), outputs=6),
    Case(ADAM, *operands(3, 4), outputs=6, epsilon=0.25, norm_coefficient_post=0.1, **FRICTION),
    Case(MOMENTUM, *operands(0, 3), outputs=4, mode="standard", **FRICTION),
    Case(MOMENTUM, *operands(3, 3), outputs=4, mode="standard", **FRICTION),
    Case(MOMENTUM, *operands(3, 3)[:2], *operands(3, 3)[2::2], outputs=2, mode="nesterov", **FRICTION),
    Case(MOMENTUM, *operands(0, 3), outputs=4, mode="heavy", **FRICTION, error="standard or nesterov"),
    Case(ADAM, *operands(0, 3), error="4 inputs for each tensor"),
]
