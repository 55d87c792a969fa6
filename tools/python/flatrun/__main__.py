"""Hands over to the flatrun command that is installed with the package.

The wheel also has this file outside the package, for its script: importing the package would take ten times as long.
"""

import os
import signal
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn


def main() -> NoReturn:
    package = find_spec("flatrun")
    assert package and package.origin
    program = Path(package.origin).parent / "bin" / "flatrun"
    # Python ignores these, and the command would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(program, [str(program), *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"flatrun: cannot start {program}: {error.strerror}")


if __name__ == "__main__":
    main()
