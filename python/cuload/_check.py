"""`cuload check`, which opens archives and has handlers for signals, and so runs as a process of its own."""

import os
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from ._errors import Error

# What `configure` was given, as the environment's variables.
settings: dict[str, str] = {}


class Report(NamedTuple):
    """Whether a file loads on a GPU, and if not, why. It is true if it does."""

    ok: bool
    cause: str | None
    message: str
    hint: str
    warnings: list[str]
    details: dict[str, Any]
    """All that `cuload check --json` prints."""

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        hint = [f"hint: {self.hint}"] * bool(self.hint)
        return "\n".join([f"{self.cause or 'ok'}: {self.message}", *hint, *(f"warning: {each}" for each in self.warnings)])


def check(path: str | os.PathLike[str], *, arch: str | None = None, driver: str | None = None, require: Sequence[str] = ()) -> Report:
    """Would this image, source, program, folder or package load on that GPU and driver? The defaults are this machine's."""
    import json
    import subprocess

    names = [require] if isinstance(require, str) else require
    flags = [f"--{flag}={value}" for flag, value in (("arch", arch), ("driver", driver), *(("require", name) for name in names)) if value]
    search = os.pathsep.join([os.path.dirname(os.path.dirname(__file__)), *filter(None, map(str, sys.path))])
    command = [sys.executable, "-P", "-m", "cuload", "check", "--json", "--compiler=nvrtc-first", *flags, "--", path]
    done = subprocess.run(command, capture_output=True, check=False, env={**settings, **os.environ, "PYTHONPATH": search})
    if done.returncode not in (0, 1) or not done.stdout:
        said = json.loads(done.stdout)["message"] if done.returncode == 2 else done.stderr.decode(errors="replace")
        raise Error(f"cannot check {path}: {said}", "invalid_argument" if done.returncode == 2 else "internal", said)
    details = json.loads(done.stdout)
    return Report(details["ok"], details["cause"], details["message"], details["hint"], details["warnings"], details)
