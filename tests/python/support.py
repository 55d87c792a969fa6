import itertools
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
from onnx.helper import make_empty_tensor_value_info, make_node, make_opsetid

import flatrun
from tests.harness.program import ROOT, make_model, save

DIGITS = ROOT / "examples/digits.fb"
SEVEN = np.load(ROOT / "examples/seven.npy")
PACKAGE = Path(flatrun.__file__).parent
ENDLESS = {"n": -1}  # for the loop
FILE_NUMBERS = itertools.count()  # a loaded file must not be overwritten


def onnx_file(nodes, inputs, outputs, constants=None):
    """An input that is given as a name takes any dtype and shape."""
    declared = [make_empty_tensor_value_info(value) if isinstance(value, str) else value for value in inputs]
    model = make_model(nodes, declared, outputs, constants)
    model.opset_import.append(make_opsetid("my", 1))
    return Path(save(model, f"{next(FILE_NUMBERS)}.onnx"))


def one_op(op, declared="x", **options):
    """y = op(x). "my.Op" is of another domain."""
    domain, _, name = op.rpartition(".")
    return flatrun.load(onnx_file([make_node(name, ["x"], ["y"], domain=domain)], [declared], ["y"]), **options)


def first_type(node, types):
    return types[:1]


def with_custom_op(compute, infer=first_type):
    return one_op("my.Op", custom_ops=[flatrun.CustomOp("my.Op", infer, compute)])


def python(*arguments, package=PACKAGE):
    environment = os.environ | {"PYTHONPATH": str(package.parent)}
    if package.parent.name != "site-packages":  # where mypy refuses to be sent
        environment["MYPYPATH"] = str(package.parent)
    command = [sys.executable, "-B", *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=240, check=False)


def script_output(script):
    """What a script prints. It must end cleanly."""
    done = python("-c", textwrap.dedent(script))
    assert (done.returncode, done.stderr) == (0, ""), f"status {done.returncode}: {done.stderr}"
    return done.stdout
