import os
from pathlib import Path

from tests.harness.examples import blocks

PYTHON = f"{os.environ['FRESH_VENV']}/bin/python"


def test_the_first_example_of_the_python_page(shell):
    Path("page.py").write_text(blocks("python.md", "python")[0])
    assert "7" in shell(f"{PYTHON} page.py")


def test_it_shares_a_process_with_the_hosts_openssl_and_zlib(shell):
    for order in ["flatrun, ssl, zlib", "ssl, zlib, flatrun"]:
        script = f"import {order}; print(ssl.OPENSSL_VERSION, zlib.ZLIB_RUNTIME_VERSION)"
        alone = script.replace("flatrun", "os")
        assert shell(f"{PYTHON} -c '{script}'") == shell(f"{PYTHON} -c '{alone}'")


def test_it_has_its_types_and_its_version(shell):
    script = "import flatrun, importlib.metadata as m; assert m.version('flatrun') == flatrun.__version__"
    folder = Path(shell(f'{PYTHON} -c "{script}; print(flatrun.__path__[0])"').strip())
    assert (folder / "py.typed").exists()
    assert any(folder.glob("*.pyi"))
