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
DEEP = np.random.default_rng(1).integers(0, 65536, (11, 13, 4), np.uint16)
HWC = "--layout", "hwc"
RGBA = *HWC, "--channels", "rgba"


@pytest.fixture(autouse=True)
def picture(empty_folder):
    PICTURE.save("x.png")


def resized(size):
    """In floats, since Pillow rounds bytes after each axis."""
    return np.stack([np.array(band.convert("F").resize(size, Image.BILINEAR)) for band in PICTURE.split()], -1)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA"])
def test_png(mode):
    Image.fromarray(PIXELS).convert(mode).save("x.png")
    assert_same(read_as("u1", "x.png", *RGBA), np.array(Image.open("x.png").convert("RGBA")))


def chunk(kind, content):
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


def write_png(samples, before=b"", after=b"", interlaced=False):
    """What Pillow cannot write: 16-bit colour, interlacing, and chunks in any place."""
    height, width, channels = samples.shape
    adam7 = (0, 8, 0, 8), (0, 8, 4, 8), (4, 8, 0, 4), (0, 4, 2, 4), (2, 4, 0, 2), (0, 2, 1, 2), (1, 2, 0, 1)
    passes = [samples[y::down, x::across] for y, down, x, across in adam7] if interlaced else [samples]
    rows = b"".join(b"\0" + row.astype(row.dtype.newbyteorder(">")).tobytes() for part in passes for row in part)
    header = struct.pack(">IIBBBBB", width, height, 8 * samples.itemsize, [0, 4, 2, 6][channels - 1], 0, 0, interlaced)
    pixels = chunk(b"IDAT", zlib.compress(rows))
    Path("x.png").write_bytes(
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + before + pixels + after + chunk(b"IEND", b"")
    )


def turning(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


@pytest.mark.parametrize(("mode", "clear"), [("P", 3), ("L", 120), ("RGB", tuple(PIXELS[0, 0, :3].tolist()))])
def test_a_png_with_a_transparent_colour(mode, clear):
    PICTURE.convert(mode).save("x.png", transparency=clear)
    assert_same(read_as("u1", "x.png", *RGBA), np.array(Image.open("x.png").convert("RGBA")))


def test_interlacing_and_gamma_change_no_value():
    write_png(PIXELS, before=chunk(b"gAMA", struct.pack(">I", 100_000)), interlaced=True)
    assert_same(np.array(Image.open("x.png")), PIXELS)
    assert_same(read_as("u1", "x.png", *RGBA), PIXELS)


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize("stored", [[0], [0, 3], [0, 1, 2], [0, 1, 2, 3]])
def test_a_png_of_16_bits_keeps_its_depth(stored, interlaced):
    write_png(DEEP[..., stored], interlaced=interlaced)
    expected = DEEP[..., [0, 1, 2, 3] if 1 in stored else [0, 0, 0, 3]]
    expected[..., 3] |= 0 if 3 in stored else 65535
    assert_same(read_as("u2", "x.png", *RGBA), expected)


def test_what_each_dtype_gets_of_16_bits():
    grey = DEEP[..., 0]
    Image.fromarray(grey).save("x.png")
    assert_same(read_as("f4", "x.png", "--layout", "hw"), np.float32(grey / 65535), 1e-7)
    assert_same(read_as("f4", "x.png", "--layout", "hw", "--scale", "1"), np.float32(grey))
    assert_same(read_as("i4", "x.png", "--layout", "hw"), np.int32(grey))
    assert_same(read_as("u1", "x.png", "--layout", "hw"), np.uint8(np.round(grey / 257)))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_png_is_turned_upright(orientation):
    for picture, dtype, layout in (PICTURE, "u1", "hwc"), (Image.fromarray(DEEP[..., 0]), "u2", "hw"):
        picture.save("x.png", exif=turning(orientation))
        assert_same(read_as(dtype, "x.png", "--layout", layout), np.array(ImageOps.exif_transpose(Image.open("x.png"))))


def test_exif_data_may_follow_the_pixels():
    write_png(PIXELS, after=chunk(b"eXIf", turning(6).tobytes().removeprefix(b"Exif\0\0")))
    assert_same(read_as("u1", "x.png", *RGBA), np.rot90(PIXELS, -1))


def test_exif_data_may_follow_a_jpegs_tables():
    PICTURE.save("x.jpg")
    content, exif = Path("x.jpg").read_bytes(), turning(6).tobytes()
    at = content.index(b"\xff\xc0")
    Path("x.jpg").write_bytes(content[:at] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + content[at:])
    assert_same(read_as("u1", "x.jpg", *HWC), np.array(ImageOps.exif_transpose(Image.open("x.jpg"))))


@pytest.mark.parametrize("transform", [0, 2], ids=["CMYK", "YCCK"])
def test_a_jpeg_of_inks(transform):
    Image.frombytes("CMYK", PICTURE.size, PIXELS.tobytes()).save("x.jpg")
    content = bytearray(Path("x.jpg").read_bytes())
    content[content.index(b"Adobe") + 11] = transform
    Path("x.jpg").write_bytes(content)
    assert_same(read_as("u1", "x.jpg", *RGBA), np.array(Image.open("x.jpg").convert("RGBA")))


def segment(marker, content):
    return struct.pack(">BBH", 0xFF, marker, len(content) + 2) + content


def write_flat_jpeg(bits, step, lossless):
    """8 by 8 grey pixels, `step` above the middle of their range. Each Huffman code has two bits."""
    difference = step if lossless else 8 * step
    tables = segment(0xDB, bytes([0] + [1] * 64))
    for number, symbols in (0x00, [0, difference.bit_length()]), (0x10, [0]):
        tables += segment(0xC4, bytes([number, 0, len(symbols)] + [0] * 14 + symbols))
    frame = segment(0xC3 if lossless else 0xC1, struct.pack(">BHHB3B", bits, 8, 8, 1, 1, 0x11, 0))
    scan = segment(0xDA, bytes([1, 1, 0] + ([1, 0, 0] if lossless else [0, 63, 0])))
    code = f"01{difference:b}" + "00" * (63 if lossless else 1)
    code += "1" * (-len(code) % 8)
    Path("x.jpg").write_bytes(b"\xff\xd8" + tables + frame + scan + int(code, 2).to_bytes(len(code) // 8) + b"\xff\xd9")


@pytest.mark.parametrize(("bits", "lossless"), [(12, False), (8, True), (10, True), (16, True)])
def test_a_jpeg_of_other_depths(bits, lossless):
    write_flat_jpeg(bits, 37, lossless)
    grey, white = 2 ** (bits - 1) + 37, 2**bits - 1
    assert_same(read_as("u2", "x.jpg", *RGBA), np.full((8, 8, 4), [grey, grey, grey, white], np.uint16))
    assert_same(read_as("f4", "x.jpg", "--layout", "hw"), np.full((8, 8), grey / white, np.float32), 1e-7)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("mode", "progressive"), [("RGB", False), ("L", True)])
def test_jpeg_is_turned_upright(mode, progressive, orientation):
    PICTURE.convert(mode).save("x.jpg", exif=turning(orientation), progressive=progressive)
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
