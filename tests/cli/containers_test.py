from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from tests.harness.program import failure

ADVICE = "load it in Java, and save a plain FlatGraph with sameDiff.asFlatFile"


def test_an_sdnb_container_is_recognised():
    Path("renamed").write_bytes(b"SDNB" + bytes(28))
    assert f".sdnb container; {ADVICE}" in failure("inspect", "renamed")


@pytest.mark.parametrize("entry", ["model", "model.sdnb", "model.shard0-of-2.sdnb"])
def test_an_sdz_archive_is_recognised(entry):
    with ZipFile("renamed", "w", ZIP_DEFLATED) as archive:
        archive.writestr(entry, b"SDNB" + bytes(28))
    assert f".sdz archive; {ADVICE}" in failure("inspect", "renamed")
