"""The cuload tool, as `cuload` and `python -m cuload`. It first undoes what Python did to the process on starting."""

import locale
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from cuload import _core


def _restore_signals() -> None:
    # Python ignores these two, and keeps no record of how it found them. A program under `exec` would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    # Python's handler only sets a flag, which the tool never reads. An ignored SIGINT, as in a background job, stays so.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def _restore_locale() -> None:
    locale.setlocale(locale.LC_CTYPE, "C")
    # Under the C locale Python sets LC_CTYPE. The kernel still has the environment that the process was given.
    with suppress(OSError):
        given = Path("/proc/self/environ").read_bytes().split(b"\0")
        if values := [each.removeprefix(b"LC_CTYPE=") for each in given if each.startswith(b"LC_CTYPE=")]:
            os.environb[b"LC_CTYPE"] = values[0]
        else:
            os.environb.pop(b"LC_CTYPE", None)


def main() -> int:
    argv = [os.fsencode(each) for each in sys.argv]
    _restore_signals()
    _restore_locale()
    return _core.run_tool(argv)


if __name__ == "__main__":
    sys.exit(main())
