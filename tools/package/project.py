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


def build(*targets: str) -> list[Path]:
    """The main file of each target."""
    if subprocess.run(["bazel", "build", *targets], cwd=ROOT, check=False).returncode != 0:
        sys.exit("the build failed")
    query = ["bazel", "cquery", "--noshow_progress", "--ui_event_filters=-info", "--output=files"]
    return [ROOT / subprocess.check_output([*query, target], cwd=ROOT, text=True).split()[0] for target in targets]
