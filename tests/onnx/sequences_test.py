import numpy as np
import pytest
from numpy import float32 as f32
from numpy import int64 as i64

from tests.onnx.graphs import check, parse, refusal

X = np.arange(30, dtype=f32).reshape(2, 5, 3)


def test_a_sequence_is_a_value():
    model = parse("""g (int64[1] a, int64[1] b, int64[1] c, int64 at) => (p, q, r, s, t, n, picked) {
        none = SequenceEmpty <dtype = 7> ()
        one = SequenceInsert (none, a)
        same = Identity (one)
        with_b = SequenceInsert (one, b)
        with_c = SequenceInsert (same, c)
        inserted = SequenceInsert (with_b, c, at)
        erased = SequenceErase (inserted, at)
        shorter = SequenceErase (inserted)
        p = ConcatFromSequence <axis = 0> (one)
        q = ConcatFromSequence <axis = 0> (with_c)
        r = ConcatFromSequence <axis = 0> (inserted)
        s = ConcatFromSequence <axis = 0> (erased)
        t = ConcatFromSequence <axis = 0> (shorter)
        n = SequenceLength (with_b)
        picked = SequenceAt (inserted, at)
    }""")
    given = {"a": [1], "b": [2], "c": [3]}
    check(
        model,
        ({**given, "at": 0}, [[1], [1, 3], [3, 1, 2], [1, 2], [3, 1], 2, [3]]),
        ({**given, "at": -1}, [[1], [1, 3], [1, 3, 2], [1, 3], [1, 3], 2, [2]]),
        ({**given, "at": 2}, [[1], [1, 3], [1, 2, 3], [1, 2], [1, 2], 2, [3]]),
    )


@pytest.mark.parametrize(
    ("split", "count", "last"),
    [
        ("(x)", 2, X[1:]),
        ("<axis = 1, keepdims = 0> (x)", 5, X[:, 4]),
        ("<axis = 1, keepdims = 0> (x, one)", 5, X[:, 4]),
        ("<axis = -2, keepdims = 0> (x, two)", 3, X[:, 4:]),
        ("<axis = 2> (x, lengths)", 3, X[..., 1:]),
    ],
)
def test_split_to_sequence(split, count, last):
    model = parse(f"""g (float[] x) => (n, y)
        <int64 one = {{1}}, int64 two = {{2}}, int32[3] lengths = {{1, 0, 2}}, int32 at = {{-1}}> {{
        pieces = SplitToSequence {split}
        n = SequenceLength (pieces)
        y = SequenceAt (pieces, at)
    }}""")
    check(model, ({"x": X}, [count, last]))


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_concat_from_sequence(axis):
    model = parse(f"""g (float[] a, float[] b) => (joined, stacked) {{
        both = SequenceConstruct (a, b)
        joined = ConcatFromSequence <axis = {axis}> (both)
        stacked = ConcatFromSequence <axis = {axis}, new_axis = 1> (both)
    }}""")
    check(model, ({"a": X, "b": -X}, [np.concatenate([X, -X], axis), np.stack([X, -X], axis)]))


def test_sequences_of_strings():
    model = parse("""g () => (y) <string[2, 2] words = {"a", "bb", "ccc", "d"}> {
        columns = SplitToSequence <axis = 1, keepdims = 0> (words)
        y = ConcatFromSequence <axis = 0> (columns)
    }""")
    check(model, ({}, [[b"a", b"ccc", b"bb", b"d"]]))


def test_sequence_map_takes_sequences_and_tensors():
    model = parse("""g (float[N] x, int64[M] lengths, float k) => (y, n) {
        pieces = SplitToSequence (x, lengths)
        scaled, shapes = SequenceMap (pieces, k, pieces) <body = b (p, k, q) => (r, s) {
            t = Mul (p, k)  r = Add (t, q)  s = Shape (p)
        }>
        y = ConcatFromSequence <axis = 0> (scaled)
        n = ConcatFromSequence <axis = 0> (shapes)
    }""")
    check(model, ({"x": f32([1, 2, 3]), "lengths": [2, 0, 1], "k": f32(10)}, [f32([11, 22, 33]), i64([2, 0, 1])]))


def test_an_optional_sequence_passes_through_a_loop_and_a_branch():
    model = parse("""g (int64 n) => (filled, y) {
        nothing = Optional ()
        last = Loop (n, "", nothing) <body = b (i, c, maybe) => (c, next) {
            has = OptionalHasElement (maybe)
            so_far = If (has) <then_branch = t () => (r) { r = OptionalGetElement (maybe) },
                               else_branch = e () => (r) { r = SequenceEmpty <dtype = 7> () }>
            longer = SequenceInsert (so_far, i)
            next = Optional (longer)
        }>
        filled = OptionalHasElement (last)
        y = If (filled) <
            then_branch = t () => (r) {
                all = OptionalGetElement (last)
                r = ConcatFromSequence <axis = 0, new_axis = 1> (all)
            },
            else_branch = e () => (n) {}>
    }""")
    check(model, ({"n": 0}, [False, 0]), ({"n": 4}, [True, [0, 1, 2, 3]]))


def test_an_optional_input_may_be_left_out():
    model = parse("""g (float[2] x, optional(float[N]) bias) => (y) {
        has = OptionalHasElement (bias)
        y = If (has) <then_branch = t () => (r) { b = OptionalGetElement (bias)  r = Concat <axis = 0> (x, b) },
                      else_branch = e () => (r) { r = Neg (x) }>
    }""")
    x = f32([1, 2])
    check(model, ({"x": x}, [-x]), ({"x": x, "bias": f32([5])}, [f32([1, 2, 5])]), ({"x": x, "bias": f32([])}, [x]))


@pytest.mark.parametrize(
    ("graph", "cause"),
    [
        ("(seq(float[2]) s) => (y) { y = SequenceLength (s) }", "the input 's' is not a tensor"),
        ("(optional(seq(float[2])) s) => (y) { y = OptionalHasElement (s) }", "the input 's' is not a tensor"),
        ("() => (seq(float[2]) y) { y = SequenceEmpty () }", "the output 'y' is not a tensor"),
        ("() => (optional(float[2]) y) { y = Optional () }", "the output 'y' is not a tensor"),
        ("() => (y) { y = SequenceEmpty () }", "expected a tensor, found a list of tensors"),
    ],
)
def test_only_tensors_go_in_and_out(graph, cause):
    assert cause in refusal(parse(f"g {graph}"))


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ("y = SequenceAt (s, two)", "position 2 is outside a sequence of 2"),
        ("y = SequenceAt (x, two)", "input 0 must be a list of tensors, found float32[2]"),
        ("y = SequenceAt (s)", "input 1 is missing"),
        ("t = SequenceInsert (s, two)  y = SequenceLength (t)", "the list holds float32, found int64"),
        ("t = SequenceConstruct (s)  y = SequenceLength (t)", "expected a tensor, found a list of tensors"),
        ("t = SequenceErase (empty)  y = SequenceLength (t)", "outside a sequence of 0"),
        ("t = SplitToSequence (x, zero)  y = SequenceLength (t)", "must be positive"),
        ("t = SplitToSequence (x, huge)  y = SequenceLength (t)", "do not add up"),
        ("h = ConstantOfShape (huge)  t = SplitToSequence (h)  y = SequenceLength (t)", "empty pieces"),
        ("y = SequenceLength <axis = 0> (s)", "the attribute 'axis' is not supported"),
        ("y = ConcatFromSequence <axis = 0> (empty)", "nothing to join"),
        ("y = ConcatFromSequence <axis = 1> (s)", "axis 1"),
        ("t = Identity (s)  y = Shape (t)", "node 'y' (onnx.Shape): expected a tensor, found a list of tensors"),
        ("o = Optional ()  y = Neg (o)", "expected a tensor, found an empty optional"),
        ("o = Optional ()  y = OptionalGetElement (o)", "the optional is empty"),
        ("t = SequenceMap (s, empty) <body = b (p, q) => (p) {}>  y = SequenceLength (t)", "different lengths"),
    ],
)
def test_a_misused_sequence(nodes, cause):
    model = parse(f"""g () => (y) <float[2] x = {{1, 2}}, int64 zero = {{0}}, int64 two = {{2}},
                                   int64[2] huge = {{1000000000000, 0}}> {{
        s = SequenceConstruct (x, x)  empty = SequenceEmpty ()  {nodes}
    }}""")
    assert cause in refusal(model)
