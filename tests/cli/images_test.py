"""Pictures as inputs, against Pillow."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from tests.harness.program import assert_same, read_as, refusal_as

PIXELS = np.random.default_rng(0).integers(0, 256, (30, 41, 4), np.uint8)
PICTURE = Image.fromarray(PIXELS).convert("RGB")
HWC = "--layout", "hwc"


@pytest.fixture(autouse=True)
def picture(empty_folder):
    PICTURE.save("x.png")


def resized(size):
    """In floats, since Pillow rounds bytes after each axis."""
    return np.stack([np.array(band.convert("F").resize(size, Image.BILINEAR)) for band in PICTURE.split()], -1)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA"])
def test_png(mode):
    Image.fromarray(PIXELS).convert(mode).save("x.png")
    assert_same(read_as("u1", "x.png", *HWC, "--channels", "rgba"), np.array(Image.open("x.png").convert("RGBA")))


def test_a_png_of_16_bits_is_scaled():
    Image.fromarray(np.uint16([[0, 257 * 100, 65535]])).save("x.png")
    assert_same(read_as("u1", "x.png", "--layout", "hw"), np.uint8([[0, 100, 255]]))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("mode", "progressive"), [("RGB", False), ("L", True)])
def test_jpeg_is_turned_upright(mode, progressive, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    PICTURE.convert(mode).save("x.jpg", exif=exif, progressive=progressive)
    assert_same(read_as("u1", "x.jpg", *HWC), np.array(ImageOps.exif_transpose(Image.open("x.jpg")).convert("RGB")))


def test_the_declared_shape_gives_size_layout_and_channels():
    small = resized((16, 12)) / np.float32(255)
    assert_same(read_as("f4", "x.png", shape=["n", 3, 12, 16]), small.transpose(2, 0, 1)[None], 1e-5)
    assert_same(read_as("f4", "x.png", shape=[1, 12, 16, 3]), small[None], 1e-5)
    grey = read_as("u1", "x.png", shape=[1, 1, 30, 41])
    assert np.abs(grey[0, 0].astype(int) - np.array(PICTURE.convert("L"))).max() <= 1
    assert_same(read_as("u1", "x.png", shape=["n", 30 * 41]), grey.reshape(1, -1))


def test_flags():
    flags = "--resize 20x10 --crop 6x4 --channels bgr --scale 2 --mean 1,2,3 --std 4"
    expected = (2 * resized((20, 10))[3:7, 7:13, ::-1] - np.float32([1, 2, 3])) / 4
    assert_same(read_as("f4", "x.png", *HWC, *flags.split()), expected, 1e-4)


def test_imagenet():
    cropped = resized((349, 256))[16:240, 62:286] / 255
    expected = (cropped - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    assert_same(read_as("f4", "x.png", "--imagenet"), np.float32(expected).transpose(2, 0, 1)[None], 1e-4)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [("--crop 99", "41x30 pixels are too few"), ("--mean 1,2", "--mean has 2 values"), ("--scale 2", "uint8 cannot")],
)
def test_flags_that_do_not_fit(flags, cause):
    assert cause in refusal_as("u1", "x.png", *flags.split())


@pytest.mark.parametrize("name", ["x.png", "x.jpg"])
def test_a_truncated_picture_is_refused(name):
    PICTURE.save(name)
    Path(name).write_bytes(Path(name).read_bytes()[:-200])
    assert f"{name}: " in refusal_as("f4", name)


def test_a_small_file_cannot_claim_a_huge_picture():
    content = bytearray(Path("x.png").read_bytes())
    content[16:24] = struct.pack(">II", 100_000, 100_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    Path("x.png").write_bytes(content)
    assert "pixels" in refusal_as("f4", "x.png")
