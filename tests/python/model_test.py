import copy
import multiprocessing
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from onnx.helper import make_node

import flatrun
from tests.harness.program import assert_same, declare, run
from tests.python.support import DIGITS, SEVEN, one_op, onnx_file

IMAGES = np.random.default_rng(0).uniform(0, 16, (5, 8, 8)).astype(np.float32)
NEGATIONS = [make_node("Neg", ["x"], ["z"]), make_node("Neg", ["z"], ["a"]), make_node("Neg", ["a"], ["m"])]


def digit(model):
    return model.run({"image": SEVEN})["digit"].item()


def test_results_are_those_of_the_command(digits):
    found, expected = digits.run({"image": IMAGES}), run(DIGITS, {"image": IMAGES})
    assert found.keys() == expected.keys()
    for name in expected:
        assert_same(found[name], expected[name])


def test_results_are_in_the_order_of_the_graph_or_of_the_call():
    model, feeds = flatrun.load(onnx_file(NEGATIONS, ["x"], ["z", "m"])), {"x": 1.0}
    assert list(model.run(feeds).items()) == list(model.run(feeds, []).items()) == [("z", -1), ("m", -1)]
    assert list(model.run(feeds, iter(["m", "a", "m"])).items()) == [("m", -1), ("a", 1)]
    assert model.run(feeds, out={"a": np.zeros(())}) == {"a": 1}
    assert model.run(feeds, ["z", "a"], out={"a": np.zeros(())}) == {"z": -1, "a": 1}
    assert model.run({"a": 5}, ["m"]) == {"m": -5}


def test_inputs_may_be_any_mapping(digits):
    np.savez("inputs.npz", image=SEVEN)
    with np.load("inputs.npz") as inputs:
        assert digits.run(inputs)["digit"] == 7


def every_other_byte(path):
    return np.repeat(np.fromfile(path, np.uint8), 2)[::2]


@pytest.mark.parametrize("source", [str, Path, Path.read_bytes, np.memmap, every_other_byte])
def test_sources(source):
    copied = Path("model.fb")
    copied.write_bytes(DIGITS.read_bytes())
    assert digit(flatrun.load(source(copied))) == 7


def test_onnx_content_loads():
    assert flatrun.load(onnx_file(NEGATIONS, ["x"], ["m"]).read_bytes()).run({"x": 1}) == {"m": -1}


def test_content_is_copied():
    buffer = bytearray(DIGITS.read_bytes())
    model = flatrun.load(buffer)
    buffer[:] = b"gone"
    assert digit(model) == 7


def test_a_saved_model_loads_whatever_its_name(digits):
    path = os.fsdecode(b"caf\xe9.fb")
    digits.save(Path(path))
    assert digit(flatrun.load(path)) == 7


def test_listing(digits):
    image = flatrun.TensorInfo(
        name="image", dtype=np.dtype(np.float32), shape=(None, 8, 8), axis_names=("batch", "", ""), has_value=False
    )
    assert digits.inputs == [image]
    assert [(output.name, output.dtype) for output in digits.outputs] == [("digit", "i8"), ("probabilities", "f4")]
    assert [(info.dtype, info.shape) for info in one_op("Neg").inputs] == [(None, None)]


def test_repr():
    model = one_op("Neg", declare("x", ["batch", 2]), threads=3)
    assert repr(model) == "<flatrun.Model ('x': float32[?, 2]) -> ('y') on cpu, threads=3>"


def test_names_need_not_be_utf8():
    file = onnx_file([make_node("Neg", ["in@"], ["out@"])], ["in@"], ["out@"])
    file.write_bytes(file.read_bytes().replace(b"@", b"\xff"))
    model = flatrun.load(file)
    assert model.run({model.inputs[0].name: 2}) == {"out\udcff": -2}
    assert r"'in\udcff'" in repr(model)
    with pytest.raises(flatrun.InvalidArgumentError, match=r"missing input 'in\\xff'"):
        model.run({})


def test_unsupported_ops_can_be_allowed():
    model = one_op("my.Unknown", allow_unsupported_ops=True)
    assert model.run({"x": 1}, ["x"]) == {"x": 1}
    with pytest.raises(NotImplementedError, match=r"my\.Unknown"):
        model.run({"x": 1})


@pytest.mark.parametrize(
    ("action", "kind", "builtin", "cause"),
    [
        (lambda: flatrun.load("absent.fb"), flatrun.IoError, OSError, "absent.fb"),
        (lambda: one_op("Neg").save("absent/model.fb"), flatrun.IoError, OSError, "absent/model.fb"),
        (lambda: flatrun.load(b""), flatrun.InvalidFileError, ValueError, "empty"),
        (lambda: flatrun.load(DIGITS.read_bytes()[:99]), flatrun.InvalidFileError, ValueError, "in memory"),
        (lambda: one_op("my.Unknown"), flatrun.UnsupportedError, NotImplementedError, "unsupported op"),
        (lambda: one_op("Neg", precision="tf32"), flatrun.UnsupportedError, NotImplementedError, "needs the device"),
        (lambda: one_op("Neg").run({"w": 1}), flatrun.InvalidArgumentError, ValueError, "'w'"),
        (lambda: one_op("Neg", memory_limit=1).run({"x": IMAGES}), flatrun.OutOfMemoryError, MemoryError, "limit"),
        (lambda: one_op("Neg").run({"x": 1}, timeout=0), flatrun.TimeoutError, TimeoutError, "timeout"),
        (lambda: one_op("Neg", device="cuda:99"), flatrun.DeviceError, RuntimeError, "not available"),
    ],
)
def test_errors(action, kind, builtin, cause):
    with pytest.raises(kind, match=cause) as caught:
        action()
    assert isinstance(caught.value, builtin)


@pytest.mark.parametrize("kind", [flatrun.Error, *flatrun.Error.__subclasses__()])
def test_errors_pickle_under_their_public_names(kind):
    pickled = pickle.dumps(kind("why"))
    error = pickle.loads(pickled)
    assert (type(error), str(error)) == (kind, "why")
    assert b"_errors" not in pickled


@pytest.mark.parametrize(
    ("action", "kind", "cause"),
    [
        (lambda model: flatrun.load(3), TypeError, "a path or a bytes-like"),
        (lambda model: flatrun.load(f"{DIGITS}\0.txt"), ValueError, "zero byte"),
        (lambda model: flatrun.load(DIGITS, threads=-1), ValueError, "threads"),
        (lambda model: flatrun.load(DIGITS, threads=2**40), ValueError, "threads"),
        (lambda model: flatrun.load(DIGITS, threads=1.5), TypeError, "float"),
        (lambda model: flatrun.load(DIGITS, memory_limit=-1), ValueError, "memory_limit"),
        (lambda model: flatrun.load(DIGITS, device="tpu"), ValueError, "cpu or cuda"),
        (lambda model: flatrun.load(DIGITS, precision="int8"), ValueError, "fp32, tf32, fp16 or bf16"),
        (lambda model: flatrun.load(DIGITS, custom_ops=[print]), TypeError, "CustomOp"),
        (lambda model: model.run(SEVEN), TypeError, "inputs must be a mapping"),
        (lambda model: model.run({0: SEVEN}), TypeError, "must be a str, found int"),
        (lambda model: model.run({"image": SEVEN}, "digit"), TypeError, "list of names"),
        (lambda model: model.run({"image": SEVEN}, out=SEVEN), TypeError, "out must be a mapping"),
        (lambda model: model.run({"image": SEVEN}, timeout=-1), ValueError, "timeout"),
        (lambda model: model.run({"image": SEVEN}, timeout=np.nan), ValueError, "timeout"),
        (lambda model: model.run({"image": SEVEN}, cancel=True), TypeError, "is_set"),
        (lambda model: model.warm_up({"image": [2**70]}), ValueError, "64 bits"),
        (lambda model: model.warm_up({"image": [1, 3]}), ValueError, "image"),
    ],
)
def test_bad_arguments(digits, action, kind, cause):
    with pytest.raises(kind, match=cause):
        action(digits)
    assert digit(digits) == 7


def test_trim_gives_back_working_memory(digits):
    def resident_pages():
        return int(Path("/proc/self/statm").read_text().split()[1])

    digits.warm_up({"image": (4000, 8, 8)})
    before = resident_pages()
    digits.trim()
    assert resident_pages() < before - 500
    assert digit(digits) == 7


@pytest.mark.parametrize("duplicate", [lambda model: pickle.loads(pickle.dumps(model)), copy.deepcopy, copy.copy])
def test_a_copy_has_the_options_and_needs_no_file(digits, duplicate):
    digits.save("model.fb")
    model = flatrun.load("model.fb", threads=3, memory_limit=1 << 22)
    Path("model.fb").unlink()
    copied = duplicate(model)
    del model
    assert (digit(copied), copied.threads, copied.inputs) == (7, 3, digits.inputs)
    with pytest.raises(MemoryError):
        copied.run({"image": np.zeros((1 << 17, 8, 8), np.float32)})


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["spawn", "fork"])
def test_models_and_errors_pass_between_processes(method):
    model, feeds = flatrun.load(DIGITS, threads=2), {"image": np.tile(IMAGES, (2000, 1, 1))}
    expected = model.run(feeds)["probabilities"]  # this starts the pool's threads, which a fork does not copy
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert_same(pool.apply_async(model.run, [feeds]).get(120)["probabilities"], expected)
        with pytest.raises(flatrun.InvalidArgumentError, match="missing input"):
            pool.apply_async(model.run, [{}]).get(120)
