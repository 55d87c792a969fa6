"""Gives the fuzzers' targets what once broke them, and seeded corruptions of valid files."""

import random
import struct
import subprocess
from pathlib import Path

import pytest

from tests.fuzz.seeds import TESTS, seeds
from tests.harness.program import ROOT, output

SEEDS = seeds()
CORRUPTIONS = dict.fromkeys(SEEDS, 1000) | {"graph": 3000}


def replay(target, folder):
    """How many of the files are accepted."""
    command = [ROOT / "tests/fuzz/replay", target, folder]
    done = subprocess.run(command, capture_output=True, errors="replace", timeout=280, check=False)
    assert done.returncode == 0, done.stderr[done.stderr.rfind(f"\n{folder}") :]
    return len(done.stdout.splitlines())


def folder_of(name, files):
    Path(name).mkdir()
    for index, content in enumerate(files):
        Path(name, str(index)).write_bytes(content)
    return name


def corrupted(content, dice):
    damaged = bytearray(content)
    for _ in range(dice.choice([1, 1, 2, 8])):
        at = dice.randrange(len(damaged))
        size = dice.choice([1, 1, 2, 4, 8])
        flipped = bytes([damaged[at] ^ 1 << dice.randrange(8)])
        patch = dice.choice([flipped, flipped, dice.randbytes(size), bytes(size), b"\xff" * size, b"\xff\xff\xff\x7f"])
        damaged[at : at + (len(patch) if dice.random() < 0.9 else dice.randrange(9))] = patch
    return damaged[: dice.randrange(1, len(damaged) + 1)] if dice.random() < 0.05 else damaged


def converted(content):
    Path("seed.onnx").write_bytes(content)
    output("convert", "seed.onnx", "seed.fb")
    return Path("seed.fb").read_bytes()


@pytest.mark.parametrize("target", SEEDS)
def test_random_corruptions(target):
    dice = random.Random(target)
    files = SEEDS[target]
    if target in ("flatgraph", "graph"):
        files = files + [converted(model) for model in SEEDS["onnx"][:5] + dice.sample(SEEDS["onnx"], 20)] * 20
    # CSV and JSON seeds are also read as dtypes that cannot hold them.
    assert replay(target, folder_of("whole", files)) >= len(files) * (0.3 if target in ("csv", "json") else 0.95)
    damaged = [corrupted(dice.choice(files), dice) for _ in range(CORRUPTIONS[target])]
    assert replay(target, folder_of("damaged", damaged)) < len(damaged)


@pytest.mark.parametrize("target", ["flatgraph", "graph"])
def test_damage_gets_past_the_checksum(target):
    whole = converted(SEEDS["onnx"][0])
    damaged = whole.replace(struct.pack("2f", 1, 2), struct.pack("2f", 2, 1), 1)
    assert damaged != whole
    assert replay(target, folder_of("damaged", [damaged])) == 1


@pytest.mark.parametrize("folder", sorted(TESTS.glob("fuzz/findings/*")), ids=lambda folder: folder.name)
def test_findings(folder):
    replay(folder.name, folder)
