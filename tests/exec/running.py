"""What the tests of `cuload exec` share."""
import os
import sys
import unittest
from pathlib import Path

from harness import BUILD, TOOL, Case, Word

HERE = Path(__file__).parent
STAND_IN = BUILD / "tests/exec"


def kernel(name: str, value: int = 1, statements: str = "") -> str:
    return (f".visible .entry {name}(.param .u64 out)\n{{ .reg .u64 to, p; .reg .u32 v; mov.u32 v, {value};\n{statements}\n"
            "ld.param.u64 to, [out]; st.u32 [to], v; ret; }\n")


def module(*parts: str, version: str = "8.0") -> str:
    return f".version {version}\n.target sm_75\n.address_size 64\n\n" + "".join(parts)


@unittest.skipIf(os.environ.get("CULOAD_SANITIZERS"), "a forwarder with sanitizers cannot go into other programs")
class ExecCase(Case):
    def setUp(self) -> None:
        super().setUp()
        self.place = self.folder / "private"
        self.place.mkdir(mode=0o700)
        self.environment |= {"TMPDIR": str(self.place), "CUDA_CACHE_DISABLE": "1", "PYTHONPATH": str(HERE),
                             "PYTHONDONTWRITEBYTECODE": "1"}
        self.addCleanup(lambda: self.wait_for(lambda: not list(self.place.glob(".cuload-exec-*"))))

    def through(self, *command: Word, status: int = 0, flags: tuple[str, ...] = (), **variables: str) -> tuple[str, str]:
        return self.finish(self.start(TOOL, "exec", *flags, "--", *command, **variables), status)

    def python(self, code: str) -> list[Word]:
        return [sys.executable, self.write("program.py", "import os, sys, time\nfrom ctypes import *\nfrom cu import *\n" + code)]
