"""The entry points of the three commands."""

import signal
import sys

from . import _native


def _run(name: str) -> int:
    # Python's own handler would hold Ctrl-C back until the command had finished.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.program(name, sys.argv[1:])


def tools() -> int:
    return _run("ca3")


def export() -> int:
    return _run("ca3-export")


def import_() -> int:
    return _run("ca3-import")
