"""Builds a tarball and a wheel that run with nothing of the build environment."""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

from . import binaries, tarball, wheel
from .project import ROOT, build


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev package", description=__doc__)
    parser.add_argument("--wheel-only", action="store_true")
    parser.add_argument("--into", type=Path, default=ROOT / "dist", metavar="FOLDER", help="default: dist")
    args = parser.parse_args()
    build(*binaries.TARGETS, *wheel.MODULES)
    args.into.mkdir(parents=True, exist_ok=True)
    for kind in [wheel] if args.wheel_only else [tarball, wheel]:
        with tempfile.TemporaryDirectory(dir=args.into) as scratch:
            made = kind.write(Path(scratch))
            package = made.replace(args.into / made.name)
        print(f"{package}: {package.stat().st_size / 2**20:.1f} MiB")


if __name__ == "__main__":
    main()
