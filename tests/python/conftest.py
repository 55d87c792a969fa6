import os
import subprocess

import pytest

import flatrun
from tests.harness.program import ROOT
from tests.python.support import DIGITS


@pytest.fixture
def digits():
    return flatrun.load(DIGITS)


@pytest.fixture
def samediff_files(empty_folder):
    """Writes loop.fb, whose `count` goes up from 0 until it equals `n`, and copy.fb, with the custom op "copy"."""
    subprocess.run([ROOT / os.environ["WRITE_MODELS"]], check=True)


@pytest.fixture
def loop(samediff_files):
    return flatrun.load("loop.fb")
