import pytest
from numpy import float32 as f32

from tests.onnx.graphs import check, parse, refusal

FUNCTION = '<domain: "acme", opset_import: ["" : 21, "acme" : 1]>'
X = f32([-10, 20])


def test_attributes_pass_through_calls_and_have_defaults():
    model = parse(f"""g (float[2] x) => (given, by_default, left_out) {{
        given = acme.Outer <leak = 0.5> (x)
        by_default = acme.Outer (x)
        left_out = acme.Bare (x)
    }}
    {FUNCTION} Outer <leak> (x) => (y) {{ t = acme.Inner <slope: float = @leak> (x)  y = Neg (t) }}
    {FUNCTION} Inner <slope: float = 2.0> (x) => (t) {{ t = LeakyRelu <alpha: float = @slope> (x) }}
    {FUNCTION} Bare <axis> (x) => (y) {{ y = Flatten <axis: int = @axis> (x) }}""")
    check(model, ({"x": X}, [f32([5, -20]), f32([20, -20]), X[:, None]]))


def test_inputs_and_outputs_may_be_left_out():
    model = parse(f"""g (float[2] x) => (a, b) <float zero = {{0}}> {{
        a = acme.Limit (x, zero)
        "", b = acme.Limit (x, "", zero)
    }}
    {FUNCTION} Limit (x, low, high) => (y, z) {{ y = Clip (x, low, high)  z = Neg (y) }}""")
    check(model, ({"x": X}, [f32([0, 20]), f32([10, 0])]))


def test_a_function_has_its_own_opset_and_overloads():
    model = parse("""g (float[2] x) => (a, b) { a = acme.Limit (x)  b = acme.Limit:plain (x) }
    <domain: "acme", opset_import: ["" : 9]> Limit (x) => (y) { y = Slice <starts = [1], ends = [2]> (x) }
    <domain: "acme", overload: "plain", opset_import: ["" : 21]> Limit (x) => (y) { y = Relu (x) }""")
    check(model, ({"x": X}, [X[1:], f32([0, 20])]))


def test_a_subgraph_that_is_passed_to_a_function_sees_the_callers_tensors():
    model = parse(f"""g (int64 n, float[2] x) => (y) {{
        y = acme.Repeat <step = outer (i, c, v) => (c, w) {{
            w = acme.Repeat <step = inner (i, c, u) => (c, sum) {{ sum = Add (u, x) }}> (n, v)
        }}> (n, x)
    }}
    {FUNCTION} Repeat <step> (n, x) => (y) {{ y = Loop (n, "", x) <body: graph = @step> }}""")
    check(model, ({"n": 3, "x": X}, [10 * X]))


@pytest.mark.parametrize(
    ("functions", "cause"),
    [
        (["F (a) => (b) { b = acme.G (a) }", "G (a) => (b) { b = acme.F (a) }"], "the function calls itself"),
        (["F (a) => (b) { b = Neg (x) }"], "nothing defines the tensor 'x'"),
        (["F () => (b) { b = Constant <value_int = 1> () }"], "the function has 0 inputs, and is given 1"),
        (["F (a) => (b) { b = Neg (a) }"] * 2, "two functions are named 'acme.F'"),
        (["F (a) => (b) { b = acme.Missing (a) }"], "unsupported op: acme.Missing (node 'y/b')"),
    ],
)
def test_a_malformed_function(functions, cause):
    source = "g (float[2] x) => (y) { y = acme.F (x) }" + "".join(f"{FUNCTION} {function}" for function in functions)
    assert cause in refusal(parse(source))


@pytest.mark.parametrize(
    ("depth", "calls", "cause"),
    [(40, "t = {0} (a)  b = {0} (t)", "expand to more than 256 MiB"), (70, "b = {0} (a)", "nested over 64 deep")],
)
def test_functions_cannot_expand_without_bound(depth, calls, cause):
    functions = [
        f"{FUNCTION} F{i} (a) => (b) {{ {calls.format(f'acme.F{i - 1}' if i else 'Neg')} }}" for i in range(depth)
    ]
    assert cause in refusal(parse(f"g (float x) => (y) {{ y = acme.F{depth - 1} (x) }}" + "".join(functions)))
