"""The `bergy` command of the wheel. It is outside the package, whose import would load every library."""

import os
import signal
import sys
from typing import NoReturn


def main() -> NoReturn:
    # Python ignores these, and a program inherits that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "bergy", "_bundle", "bin", "bergy")
    os.execv(program, ["bergy", *sys.argv[1:]])
