import gc
import sys
import threading

import ml_dtypes
import numpy as np
import pytest
from onnx.helper import make_node

import flatrun
from tests.harness.program import assert_same, declare
from tests.python.support import first_type, one_op, onnx_file, script_output

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES = ["bool", *INTEGERS, "longlong", "float16", "float32", "float64"]
GRID = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


class Lender:
    """Offers nothing but DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


class OldLender(Lender):
    def __dlpack__(self):
        return self.array.__dlpack__()


def echo(value):
    return one_op("Identity").run({"x": value})["y"]


def misaligned(array):
    moved = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    moved[...] = array
    assert not moved.flags.aligned
    return moved


def read_only(array):
    view = array.view()
    view.flags.writeable = False
    return view


LAYOUTS = {
    "plain": GRID,
    "transposed": GRID.T,
    "stepped": GRID[:, ::2, 1:],
    "reversed": GRID[::-1, :, ::-1],
    "scalar": np.array(2.5, np.float32),
    "empty": GRID[:, :0],
    "misaligned": misaligned(GRID),
}
NUMPY_LAYOUTS = {
    "broadcast": np.broadcast_to(GRID[0, 0], (5, 4)),
    "big-endian": GRID.astype(">f4"),
    "big-endian scalar": np.array(7, ">i8"),
    "field": np.array([(1, 2.5), (3, 4.5)], "u1, f4")["f1"],
    "read-only": read_only(GRID),
    "subclass": GRID.view(np.recarray),
}


@pytest.mark.parametrize("wrap", [np.asarray, Lender, OldLender])
@pytest.mark.parametrize("dtype", DTYPES)
def test_each_dtype_comes_back(dtype, wrap):
    array = GRID.astype(dtype)
    assert_same(echo(wrap(array)), array)


@pytest.mark.parametrize("layout", LAYOUTS | NUMPY_LAYOUTS)
def test_each_layout_is_read(layout):
    array = (LAYOUTS | NUMPY_LAYOUTS)[layout]
    assert_same(echo(array), array.astype(array.dtype.name))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_is_read_through_dlpack(layout):
    assert_same(echo(Lender(LAYOUTS[layout])), LAYOUTS[layout])


@pytest.mark.parametrize("value", [1, 2.5, True, [[1, 2], [3, 4]], (0.5,), [], np.float16(3), memoryview(b"ab")])
def test_other_values_are_what_numpy_makes_of_them(value):
    assert_same(echo(value), np.asarray(value))


@pytest.mark.parametrize("wrap", [np.asarray, read_only, Lender])
def test_an_input_is_not_copied(wrap):
    """The first node changes the caller's array, and the second sees that."""
    array = np.zeros(3, np.float32)
    overwrite = flatrun.CustomOp("my.Op", first_type, lambda node, inputs: array.fill(7) or inputs)
    nodes = [make_node("Op", ["x"], ["zeros"], domain="my"), make_node("Add", ["zeros", "x"], ["y"])]
    model = flatrun.load(onnx_file(nodes, ["x"], ["y"]), custom_ops=[overwrite])
    assert_same(model.run({"x": wrap(array)})["y"], np.float32([7, 7, 7]))


@pytest.mark.parametrize("wrap", [np.asarray, np.transpose, Lender])
def test_an_input_is_let_go_after_a_run_and_after_a_failure(wrap):
    array, model = GRID.copy(), one_op("Neg")
    references = sys.getrefcount(array)
    model.run({"x": wrap(array)})
    with pytest.raises(flatrun.InvalidArgumentError):
        model.run({"x": wrap(array)}, ["absent"])
    gc.collect()
    assert sys.getrefcount(array) == references


def test_a_plan_does_not_keep_an_input_that_it_read():
    model = flatrun.load(onnx_file([make_node("Reshape", ["x", "shape"], ["y"])], ["x", "shape"], ["y"]))
    shape = np.array([4, 6])
    assert model.run({"x": GRID, "shape": shape})["y"].shape == (4, 6)
    shape[:] = 8, 3
    assert model.run({"x": GRID, "shape": shape})["y"].shape == (8, 3)


def test_a_result_is_the_callers_and_outlives_the_model():
    model = one_op("Neg")
    first = model.run({"x": GRID})["y"]
    second = model.run({"x": first})["y"]
    del model
    gc.collect()
    assert not first.flags.owndata  # it is the library's tensor
    first += 1
    assert_same(first, 1 - GRID)
    assert_same(second, GRID)


def test_a_result_counts_against_the_memory_limit_until_it_is_freed():
    model, feeds = one_op("Neg", memory_limit=1_500_000), {"x": np.ones(250_000, np.float32)}
    held = model.run(feeds)
    with pytest.raises(MemoryError, match="memory limit"):
        model.run(feeds)
    del held
    assert model.run(feeds)["y"][0] == -1


def test_an_input_takes_the_declared_dtype_if_no_integer_changes():
    model = one_op("Neg", declare("x", [2], np.int8))
    assert_same(model.run({"x": [1, 2.0]})["y"], np.int8([-1, -2]))
    with pytest.raises(ValueError, match="input 'x'"):
        model.run({"x": [1, 300]})


@pytest.mark.parametrize("wrap", [np.asarray, Lender])
def test_any_byte_but_zero_is_true(wrap):
    mask = np.uint8([0, 1, 2, 255]).view(bool)
    assert_same(one_op("Not").run({"x": wrap(mask)})["y"].view(np.uint8), np.uint8([1, 0, 0, 0]))


def test_bfloat16_is_that_of_ml_dtypes():
    array = GRID.astype(ml_dtypes.bfloat16).T
    assert_same(one_op("Neg").run({"x": array})["y"], -array)


def test_bfloat16_is_widened_without_ml_dtypes():
    script = """
        import sys
        sys.modules["ml_dtypes"] = None
        import flatrun
        (y,) = flatrun.evaluate("ones_as", [5, 3], dtypes=["bfloat16"])
        print(y.dtype, y.tolist())
    """
    assert script_output(script) == "float32 [1.0, 1.0]\n"


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (np.array([["a", "żółw"], ["", "d"]]).T, [["a", ""], ["żółw", "d"]]),
        (np.array([b"a", b"\xff"]), ["a", "\udcff"]),
        (np.array(["a", b"b"], object), ["a", "b"]),
        (["end\0", "\udcff"], ["end\0", "\udcff"]),
        ("one", "one"),
        (np.zeros((0, 2), str), np.zeros((0, 2))),
    ],
)
def test_strings_come_back_as_str(value, expected):
    assert_same(echo(value), np.array(expected, object))


@pytest.mark.skipif(not hasattr(np.dtypes, "StringDType"), reason="needs NumPy 2")
def test_variable_width_strings():
    assert echo(np.array(["a", "bc"], np.dtypes.StringDType())).tolist() == ["a", "bc"]


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (None, "NoneType"),
        (threading.Event(), "Event"),
        (["a", 1], "type int"),
        (2**70, "type int"),
        ([[1], [2, 3]], "inhomogeneous"),
        (["\ud800"], "surrogates"),
        (np.complex64([1]), "no dtype complex64"),
        (np.zeros(1, "datetime64[s]"), "no dtype datetime64"),
        (np.zeros(1, "u1, f4"), "no dtype"),
        (Lender(np.complex64([1])), "no dtype"),
        (Lender(GRID.astype(">f4")), "byte order"),
        (type("Liar", (), {"__dlpack__": lambda self: 3})(), "no DLPack tensor"),
    ],
)
def test_what_is_no_tensor_is_refused(value, cause):
    with pytest.raises(flatrun.InvalidArgumentError, match=f"^input 'x': .*{cause}"):
        echo(value)


@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16])
@pytest.mark.parametrize("array", [GRID, LAYOUTS["scalar"], LAYOUTS["empty"]])
def test_out_receives_the_result(array, dtype):
    x = array.astype(dtype)
    y = np.full_like(x, 99)
    assert one_op("Neg").run({"x": x}, out={"y": y})["y"] is y
    assert_same(y, np.asarray(-x))


def test_out_may_be_an_input():
    x = GRID[0, :, :3].copy()
    one_op("Transpose").run({"x": x}, out={"y": x})
    assert_same(x, GRID[0, :, :3].T)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (GRID.tolist(), "must be a NumPy array"),
        (read_only(GRID.copy()), "must be writable"),
        (np.asfortranarray(GRID), "must be C-contiguous"),
        (misaligned(GRID), "must be aligned"),
        (GRID.astype(">f4"), "must be in native byte order"),
        (GRID.astype(object), "must be numeric"),
        (GRID.astype(np.float64), r"is float32\[2, 3, 4\], and .* float64\[2, 3, 4\]"),
        (GRID.flatten(), r"float32\[24\]"),
        (np.zeros(0, np.float32), r"float32\[0\]"),
    ],
)
def test_out_is_never_a_copy(array, cause):
    with pytest.raises(flatrun.InvalidArgumentError, match=f"'y' .*{cause}"):
        one_op("Neg").run({"x": GRID}, out={"y": array})
