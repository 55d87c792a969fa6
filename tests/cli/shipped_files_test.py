import subprocess

import numpy as np

from tests.harness.program import ROOT, assert_same, output, run
from tools.dev import ops_page

DIGITS = ROOT / "examples/digits.fb"
SEVEN = ROOT / "examples/seven.npy"


def test_the_example_reads_a_seven():
    assert output("run", DIGITS, "--input", f"image={SEVEN}").startswith("digit: int64[1]\n[7]\nprobabilities: ")


def test_the_embedding_example_reads_a_seven():
    assert subprocess.check_output([ROOT / "examples/embed", DIGITS, SEVEN], text=True) == "7\n"


def test_the_page_of_ops_is_the_registrys():
    assert (ROOT / "docs/ops.md").read_text() == ops_page.page(output("ops")), "run ./dev ops-page"


def test_format_version_1_still_runs():
    """y = Gemm(x, w, b, transB=1, alpha=2) and z = add(y, y), a SameDiff op. w lies behind the FlatBuffer."""
    x = np.float32([[1, -2, 3]])
    y = 2 * x @ np.float32([[1, 2, 3], [4, 5, 6]]).T + np.float32([0.5, -1])
    results = run(ROOT / "tests/graph/data/format_v1.fb", {"x": x})
    assert_same(results["y"], y)
    assert_same(results["z"], y + y)
