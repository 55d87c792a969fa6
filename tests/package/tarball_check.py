import os
import re
from pathlib import Path

from tests.harness.examples import blocks

HOME = Path(os.environ["FLATRUN_HOME"])


def check_prints(shell, program, source):
    promised = re.findall(r"// prints (.*)", source)
    assert promised
    assert shell(program).splitlines() == promised


def test_the_c_page(shell):
    (source,) = blocks("c.md", "c")
    Path("digits.c").write_text(source)
    (command,) = blocks("c.md", "sh")
    shell(f"{command.strip()} -Wall -Wextra -pedantic -Werror")
    check_prints(shell, "./digits", source)


def test_the_cpp_page(shell):
    program, *continuations = blocks("cpp.md", "cpp")
    source = program.removesuffix("}\n") + "".join(continuations) + "}\n"
    Path("digits.cc").write_text(source)
    Path("CMakeLists.txt").write_text(*blocks("cpp.md", "cmake"))
    shell(*blocks("cpp.md", "sh"))
    check_prints(shell, "build/digits", source)


def test_cmake_serves_a_project_in_c_alone(shell):
    (source,) = blocks("c.md", "c")
    Path("digits.c").write_text(source)
    Path("CMakeLists.txt").write_text(blocks("cpp.md", "cmake")[0].replace("CXX", "C").replace(".cc", ".c"))
    shell(*blocks("cpp.md", "sh"))
    check_prints(shell, "build/digits", source)


def test_the_library_exports_its_headers_and_nothing_else(shell):
    listing = shell(f"nm --dynamic --defined-only --demangle --without-symbol-versions {HOME}/lib/libflatrun.so")
    symbols = {line.split(maxsplit=2)[2] for line in listing.splitlines()} - {"FLATRUN_1"}
    in_c = {symbol for symbol in symbols if "::" not in symbol}
    assert in_c == set(re.findall(r"\b(flatrun_\w+)\((?!\*)", (HOME / "include/flatrun/c_api.h").read_text()))
    headers = "".join(header.read_text() for header in HOME.glob("include/flatrun/*.h"))
    for function in re.findall(r"^(?!flatrun_)[\w:<>]+ (?!flatrun_)(\w+)\(", headers, re.MULTILINE):
        assert any(symbol.startswith(f"flatrun::{function}") for symbol in symbols), function
    words = set(re.findall(r"\w+", headers))
    for symbol in symbols - in_c:
        scope, *names = re.findall(r"\w+", re.split(r"[(\[]", symbol)[0].split()[-1])
        assert scope == "flatrun" and set(names) <= words and not {"State", "Body"} & set(names), symbol


def test_every_library_is_found_in_the_package_or_is_the_hosts_runtime(shell):
    runtime = r"lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+)\.so|ld-linux"
    for file in [*HOME.glob("bin/*"), HOME / "lib/libflatrun.so", *HOME.glob("lib/flatrun/libdnnl*")]:
        report = shell(f"ldd -r {file} 2>&1")
        assert "not found" not in report and "undefined symbol" not in report, report
        for name, path in re.findall(r"(\S+) => (\S+)", report):
            assert re.match(runtime, name) or Path(path).resolve().is_relative_to(HOME.resolve()), name


def test_the_licences_are_there():
    folder = HOME / "share/licenses/flatrun"
    for library in ["onednn", "eigen", "libgrpc", "openssl", "cpp-httplib", "libstdcxx"]:
        assert any((folder / library).iterdir())
        assert f"\n{library} " in (folder / "INDEX.txt").read_text()
