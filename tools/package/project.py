"""Where things are, and what they are called."""

from __future__ import annotations

import os
import platform
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ENVIRONMENT = Path(os.environ["FLATRUN_ENV"]).resolve()
MACHINE = platform.machine()
(VERSION,) = re.findall(r'#define FLATRUN_VERSION "(.*)"', (ROOT / "flatrun/version.h").read_text())


def output_of(target: str) -> Path:
    """The file of a cc_binary."""
    return ROOT / "bazel-bin" / target.removeprefix("//").replace(":", "/").lstrip("/")


def build(*targets: str) -> None:
    if subprocess.run(["bazel", "build", *targets], cwd=ROOT, check=False).returncode != 0:
        sys.exit("the build failed")
