import os
import re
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


HOST_LIBRARY = r"""
#include <iostream>
#include <regex>

extern "C" void speak() { std::cout << std::regex_replace("a 1", std::regex("a."), "b") << 2.5 << std::endl; }
"""

BESIDE_THE_HOST = """
import ctypes, numpy as np
ctypes.CDLL("libstdc++.so.6", ctypes.RTLD_GLOBAL)
host = ctypes.CDLL("./libhost.so", ctypes.RTLD_GLOBAL)
host.speak()
import flatrun
ones = np.ones((256, 256), "f")
print(flatrun.load("product.onnx").run({"a": ones, "b": ones})["y"].mean(), flush=True)
try:
    flatrun.load("absent.onnx")
except flatrun.IoError:
    host.speak()
"""


def test_it_shares_a_process_with_other_cpp_code(shell, product):
    Path("host.cc").write_text(HOST_LIBRARY)
    Path("script.py").write_text(BESIDE_THE_HOST)
    shell("c++ -shared -fPIC host.cc -o libhost.so")
    assert shell(f"LD_DEBUG=bindings LD_DEBUG_OUTPUT=loader {PYTHON} script.py") == "b12.5\n256.0\nb12.5\n"

    log = "".join(file.read_text() for file in Path().glob("loader.*"))
    bindings = re.findall(r"binding file \S*/(\S+) \[0\] to \S*/(\S+) \[0\]: \w+ symbol `(_Z|__cxa_throw)", log)
    onednn = {"libdnnl-flatrun.so.3", "libstdc++-libdnnl-flatrun.so.6"}
    assert onednn <= {user for user, _, _ in bindings}
    assert not {(user, provider) for user, provider, _ in bindings if (user in onednn) != (provider in onednn)}


def test_it_has_its_types_and_its_version(shell):
    script = "import flatrun, importlib.metadata as m; assert m.version('flatrun') == flatrun.__version__"
    folder = Path(shell(f'{PYTHON} -c "{script}; print(flatrun.__path__[0])"').strip())
    assert (folder / "py.typed").exists()
    assert any(folder.glob("*.pyi"))


def test_chat_is_an_extra(shell):
    script = "import importlib.metadata as m; print(m.metadata('flatrun')['Provides-Extra'], *m.requires('flatrun'))"
    assert re.match(r'chat .*tokenizers\S*; extra == "chat"', shell(f'{PYTHON} -c "{script}"'))
    assert "pip install 'flatrun[chat]'" in shell(f"! {PYTHON} -m flatrun.chat . 2>&1")
