import json

import numpy as np
import pytest
from numpy import float32 as f32
from numpy import int64 as i64
from onnx import helper

from tests.harness.program import declare, feed, make_model, output, save
from tests.onnx.graphs import check, parse, refusal

X = np.arange(24, dtype=f32).reshape(2, 3, 4)


def test_only_the_branch_that_is_taken_may_fail():
    model = parse("""g (bool c, float[N] x) => (float[] y) {
        y = If (c) <
            then_branch = t () => (r) <int64[1] shape = {2}> { r = Reshape (x, shape) },
            else_branch = e () => (r) { r = Neg (x) }>
    }""")
    check(
        model, ({"c": False, "x": f32([1, 2, 3])}, [f32([-1, -2, -3])]), ({"c": True, "x": f32([1, 2])}, [f32([1, 2])])
    )
    assert "node 'r' (onnx.Reshape)" in refusal(model, {"c": True, "x": f32([1, 2, 3])})


def test_a_branch_may_yield_a_constant_an_initializer_or_a_tensor_from_outside():
    model = parse("""g (bool[1] c, float x) => (float a, float b) {
        a, b = If (c) <
            then_branch = t () => (k, x) { k = Constant <value_float = 5.0> () },
            else_branch = e () => (w, w) <float w = {7}> {}>
    }""")
    check(model, ({"c": [True], "x": f32(1)}, f32([5, 1])), ({"c": [False], "x": f32(1)}, f32([7, 7])))


def test_a_branch_on_a_shape_is_planned_away():
    def steps(middle):
        model = parse(f"""g (float[N] x) => (float[] y) <int64 three = {{3}}> {{
            a = Exp (x)  n = Size (a)  c = Equal (n, three)  {middle}  y = Tanh (b)
        }}""")
        report = output("bench", save(model), *feed({"x": f32([1, 2, 3])}), "--runs", "1", "--profile", "--json")
        return [step["kernel"] for step in json.loads(report)["profile"]]

    branch = "b = If (c) <then_branch = t () => (r) { r = Neg (a) }, else_branch = e () => (r) { r = Abs (a) }>"
    assert steps(branch) == steps("b = Neg (a)")
    assert len(steps(branch)) == 1


SUM_BELOW = """g (int64 n, bool go, int64 limit) => (int64 sum, int64[] partial) <int64 zero = {{0}}> {{
    sum, partial = Loop ({}, zero) <body = b (int64 i, bool c, int64 s) => (bool more, int64 next, int64 next) {{
        next = Add (s, i)
        more = Less (next, limit)
    }}>
}}"""


@pytest.mark.parametrize(
    ("limits", "n", "go", "partial"),
    [
        ("n, go", 3, True, [0, 1, 3]),
        ("n, go", 99, True, [0, 1, 3, 6, 10]),
        ("n, go", 3, False, []),
        ("n, go", -1, True, []),
        ('n, ""', 2, False, [0, 1]),
        ('n, ""', 99, False, [0, 1, 3, 6, 10]),
        ('"", go', 0, True, [0, 1, 3, 6, 10]),
        ('"", ""', 0, False, [0, 1, 3, 6, 10]),
    ],
)
def test_a_loop_ends_by_its_count_or_its_condition(limits, n, go, partial):
    check(parse(SUM_BELOW.format(limits)), ({"n": n, "go": go, "limit": 7}, [i64([0, *partial][-1]), i64(partial)]))


def test_a_loop_without_an_iteration_has_the_declared_outputs():
    source = """g (int64 n, double[2, 3] x) => (y) {{
        y = Loop (n, "") <body = b (i, c) => (c, {} r) {{ r = Neg (x) }}>
    }}"""
    x = np.ones((2, 3))
    for declared, shape in ("double[2, 3]", (0, 2, 3)), ("double[N, 3]", (0, 0, 3)), ("double[]", (0,)):
        check(parse(source.format(declared)), ({"n": 0, "x": x}, [np.zeros(shape)]), ({"n": 1, "x": x}, [-x[None]]))
    assert "does not declare the type" in refusal(parse(source.format("")), {"n": 0, "x": x})


def test_carried_values_may_grow_and_swap():
    model = parse("""g (int64 n, int64[N] a, int64[M] b) => (int64[] p, int64[] q) {
        p, q = Loop (n, "", a, b) <body = body (int64[1] i, c, a, b) => (c, b, longer) {
            longer = Concat <axis = 0> (a, i)
        }>
    }""")
    check(model, ({"n": 3, "a": [7], "b": [8, 9]}, [i64([8, 9, 1]), i64([7, 0, 2])]))


def test_loops_and_branches_nest_and_shadow_names():
    model = parse("""g (int64 n, int64 x) => (int64 y, int64 outer) <int64 zero = {0}, int64 two = {2}> {
        outer = Neg (x)
        y = Loop (n, "", zero) <body = rows (i, c, x) => (c, r) {
            rest = Mod (i, two)
            even = Equal (rest, zero)
            r = If (even) <
                then_branch = t () => (t) {
                    t = Loop (i, "", x) <body = columns (i, c, x) => (c, sum) {
                        step = Mul (i, outer)
                        sum = Add (x, step)
                    }>
                },
                else_branch = e () => (t) { t = Add (x, two) }>
        }>
    }""")

    def expected(n):
        return i64([sum(2 if i % 2 else -10 * sum(range(i)) for i in range(n)), -10])

    check(model, *(({"n": n, "x": 10}, expected(n)) for n in (0, 1, 6)))


def test_a_timeout_ends_an_endless_loop():
    model = parse("""g (float x) => (float y) { y = Loop ("", "", x) <body = b (i, c, v) => (c, v) {}> }""")
    assert "timeout" in refusal(model, {"x": f32(1)}, "--timeout", "0.05")


def test_scan_along_any_axis_in_either_direction():
    model = parse("""g (float[2, 4] zero, float[2, N, 4] x, float[M, 2, 4] z) => (float[] sum, float[] a, float[] b) {
        sum, a, b = Scan (zero, x, z) <
            num_scan_inputs = 2, scan_input_axes = [-2, 0], scan_input_directions = [1, 0],
            scan_output_axes = [1, -1], scan_output_directions = [1, 0],
            body = body (s, p, q) => (next, float[2, 4] next, float[2, 4] q) { next = Add (s, p) }>
    }""")
    zero, z = np.zeros((2, 4), f32), X.reshape(3, 2, 4)
    check(
        model,
        ({"zero": zero, "x": X, "z": z}, [X.sum(1), X[:, ::-1].cumsum(1)[:, ::-1], z.transpose(1, 2, 0)]),
        ({"zero": zero, "x": X[:, :0], "z": z[:0]}, [zero, X[:, :0], np.zeros((2, 4, 0), f32)]),
    )
    assert "different lengths: 2 and 3" in refusal(model, {"zero": zero, "x": X[:, :2], "z": z})


def test_the_scan_of_opset_8_has_a_batch_and_lengths():
    source = """g (int64[2] lengths, float[2, 4] zero, float[2, 3, 4] x) => (float[] sum, float[] sums) {{
        sum, sums = Scan ({}, zero, x) <num_scan_inputs = 1, directions = [1],
            body = body (s, p) => (next, float[4] next) {{ next = Add (s, p) }}>
    }}"""
    inputs = {"lengths": [2, 3], "zero": np.zeros((2, 4), f32), "x": X}
    sums = X[:, ::-1].cumsum(1)
    check(parse(source.format('""'), 8), (inputs, [X.sum(1), sums]))
    sums[0] = [X[0, 1], X[0, 1] + X[0, 0], np.zeros(4)]
    check(parse(source.format("lengths"), 8), (inputs, [f32([sums[0, 1], sums[1, 2]]), sums]))
    assert "out of range" in refusal(parse(source.format("lengths"), 8), {**inputs, "lengths": [4, 3]})


def test_unsupported_ops_in_subgraphs_are_listed_with_the_others():
    message = refusal(
        parse("""g (bool c) => (y) {
        a = acme.First (c)
        y = If (c) <then_branch = t () => (r) { r = acme.Second (a) },
                    else_branch = e () => (s) { s = acme.Third <body = b () => (a) {}> () }>
    }""")
    )
    assert "unsupported ops: acme.First (node 'a'), acme.Second (node 'r'), acme.Third with a subgraph" in message


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ("y = If (c) <then_branch = t () => (c) {}>", "the subgraph 'else_branch' is missing"),
        ("y = If (c) <then_branch = t () => (c, c) {}, else_branch = e () => (c) {}>", "branches have 2 and 1 outputs"),
        (
            "y, z = If (c) <then_branch = t () => (c) {}, else_branch = e () => (c) {}>",
            "has 1 results, but the node lists 2",
        ),
        ("y = If (x) <then_branch = t () => (c) {}, else_branch = e () => (c) {}>", "must be a single value"),
        ("y = If (c) <then_branch = t () => (y) {}, else_branch = e () => (c) {}>", "cycle"),
        (
            "y = If (c) <then_branch = t () => (r) { r = Not (c) }, else_branch = e () => (r) {}>",
            "defines the tensor 'r'",
        ),
        ('y = Loop ("", c, x) <body = b (i, c) => (c, x) {}>', "'body' has 2 inputs, and is given 3"),
        ('y = Loop ("", c, x) <body = b (i, c, v) => (c) {}>', "has 1 outputs, and needs at least 2"),
        ('y = Loop ("", c, "") <body = b (i, c, v) => (c, x) {}>', "a required input is left out"),
        ('y = Loop ("", c) <unroll = 2, body = b (i, c) => (c, x) {}>', "the attribute 'unroll' is not supported"),
        ("y = Scan (x) <num_scan_inputs = 2, body = b (v) => (v) {}>", "'num_scan_inputs' must be between"),
        ("y = Scan (x) <num_scan_inputs = 1, scan_input_axes = [0, 0], body = b (v) => (v) {}>", "needs 1 values"),
        ("y = Scan (x) <num_scan_inputs = 1, body = b (v) => (r) { w = Unsqueeze (v, a) r = Expand (v, w) }>", "stack"),
    ],
)
def test_malformed_control_flow(nodes, cause):
    model = parse(f"g (bool c, int64[2] x) => (y) <int64[1] a = {{0}}> {{ {nodes} }}")
    assert cause in refusal(model, {"c": True, "x": [1, 2]})


def test_nesting_is_limited():
    def nested(depth):
        node = helper.make_node("Not", ["c"], ["y"])
        for _ in range(depth):
            inner, node = node, helper.make_node("If", ["c"], ["y"])
            for name, result in ("then_branch", "y"), ("else_branch", "c"):
                node.attribute.add(name=name).g.output.add(name=result)
            node.attribute[0].g.node.add().CopyFrom(inner)
        model = make_model([], [declare("c", [], bool)], ["y"])
        model.graph.node.add().CopyFrom(node)
        return model

    check(nested(64), ({"c": True}, [False]))
    assert "nested over 64 deep" in refusal(nested(65))
