"""Copies what the checks need of the build to the folder that is named, since they run with the build hidden."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tools.package import elf
from tools.package.project import ENVIRONMENT, ROOT, build, output_of

# The programs and libraries that the Python-driven suites call besides flatrun.
HELPERS = "kind(cc_binary, labels(data, kind(sh_test, //tests/... except //tests/fuzz/...))) except //tools/..."


def copy_helpers(folder):
    """Ours go to their places in a test's runfiles."""
    query = ["bazel", "query", "--noshow_progress", "--ui_event_filters=-info", HELPERS]
    targets = subprocess.check_output(query, cwd=ROOT, text=True).split()
    build(*targets)
    copies = {folder / file.relative_to(ROOT / "bazel-bin"): file for file in map(output_of, targets)}
    copies[folder / "helper-bin/flatc"] = ENVIRONMENT / "bin/flatc"  # for an example of serving
    elf.copy_with_libraries(copies, folder / "helper-libraries")


def copy_oldest_host(folder):
    (folder / "oldest-runtime").mkdir()
    for name in "libstdc++.so.6", "libgcc_s.so.1":
        shutil.copy(Path(os.environ["FLATRUN_OLDEST_RUNTIME"], "lib", name), folder / "oldest-runtime")
    (folder / "oldest-glibc").mkdir()
    for library in ENVIRONMENT.glob("*-conda-linux-gnu/sysroot/lib64/*.so.[0-9]"):
        shutil.copy(library, folder / "oldest-glibc")


if __name__ == "__main__":
    copy_helpers(Path(sys.argv[1]))
    copy_oldest_host(Path(sys.argv[1]))
