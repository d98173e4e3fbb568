"""New Python environments, for the tests that install the package."""
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

from harness import BUILD, SOURCE, TARGET, Word, ptx_module

FOLDER = SOURCE / "build-wheel"


def the_wheel() -> Path:
    (wheel,) = FOLDER.glob("dist/*.whl")
    return wheel


def output_of(*command: Word, **settings: object) -> str:
    done = subprocess.run(command, capture_output=True, text=True, **settings)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout


class Environment:
    def __init__(self, folder: Path, python: Word = sys.executable) -> None:
        output_of(python, "-m", "venv", folder / "venv")
        self.folder = folder
        self.python = folder / "venv/bin/python"
        self.tool = folder / "venv/bin/cuload"

    def install(self, *arguments: Word) -> None:
        output_of(self.python, "-m", "pip", "install", *arguments)

    def run(self, *command: Word, **variables: str) -> str:
        """The environment is not activated, and the machine's toolkit and GPUs are hidden."""
        bare = {"PATH": os.defpath, "HOME": str(self.folder), "CULOAD_TOOLKIT": "none", "CUDA_VISIBLE_DEVICES": ""}
        return output_of(*command, cwd=self.folder, env=bare | variables)

    def assert_works(self) -> None:
        assert self.run(self.python, "-c", "import cuload._core as core; print(core.__file__)").startswith(str(self.folder))
        assert json.loads(self.run(self.tool, "doctor", "--json"))["devices"] == []
        with zipfile.ZipFile(self.folder / "some.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
            wheel.writestr("k.ptx", ptx_module())
        for tool in ([self.tool], [self.python, "-m", "cuload"]):
            assert self.run(*tool, "check", "some.whl", *TARGET).startswith("ok: ")
        (self.folder / "new.ptx").write_text(ptx_module().replace("8.0", "9.9"))
        load = "import ctypes as c; print(c.CDLL('libcuda.so.1').cuModuleLoad(c.byref(c.c_void_p()), b'new.ptx'))"
        assert "0" in self.run(self.tool, "exec", "--", self.python, "-c", load, LD_LIBRARY_PATH=str(BUILD / "tests/exec")).splitlines()
