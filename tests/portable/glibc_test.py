"""cuload as it is built for glibc 2.28, which `tools/test.sh --glibc` does first. SYSROOT holds that glibc."""

import os
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

from harness import BUILD, CXX, SOURCE, TARGET, Word, ptx_module
from installed import Installed

SYSROOT = Path(os.environ["SYSROOT"])


class OldGlibc(Installed):
    def setUp(self) -> None:
        """Each test says what is to be installed."""

    def rebuild(self, libraries: str) -> None:
        for command in (["meson", "configure", BUILD, f"-Ddefault_library={libraries}"], ["ninja", "-C", BUILD]):
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        super().setUp()
        shutil.copytree(SOURCE / "tests/packaging/consumer", self.folder / "app")
        self.call("cuload", "embed", "app/scale.cu", "-o", "scale.cuload.hpp")

    def run_there(self, *command: Word) -> str:
        """Under that glibc's own loader and libraries, with the compiler's C++ runtime."""
        folders = f"{SYSROOT}/lib64:{SYSROOT}/../../lib:{self.libraries}"
        return self.call(next(SYSROOT.glob("lib64/ld-linux*")), "--library-path", folders, *command,
                         CULOAD_TOOLKIT="none", CUDA_VISIBLE_DEVICES="")

    def assert_runs_there(self, program: str) -> None:
        self.assertIn("settings: 8 bytes", self.run_there(program))

    def test_the_shared_library(self) -> None:
        self.rebuild("both")
        versions = re.findall(r"GLIBC_2\.(\d+)", self.call("readelf", "--version-info", self.library))
        self.assertLessEqual(max(map(int, versions)), 28)
        self.assertEqual(self.needed_by(self.library), set())
        with zipfile.ZipFile(self.folder / "a.whl", "w") as wheel:
            wheel.writestr("k.ptx", ptx_module())
        self.assertIn("ok: ", self.run_there(self.prefix / "bin/cuload", "check", "a.whl", *TARGET))
        self.call(CXX, "-std=c++20", "-I.", "app/main.cpp", *self.flags("cuload"), "-o", "main")
        self.assert_runs_there("./main")

    def test_the_static_library_alone_in_each_of_the_three_ways(self) -> None:
        self.rebuild("static")
        self.assertFalse(self.library.exists())
        self.call(CXX, "-std=c++20", "-I.", "app/main.cpp", *self.flags("cuload"), "-o", "main")
        self.call("cmake", "-S", "app", "-B", "by-cmake", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={self.prefix}")
        self.call("meson", "setup", "by-meson", "app")
        for folder in ("by-cmake", "by-meson"):
            self.call("ninja", "-C", folder)
        for program in ("./main", "by-cmake/app", "by-meson/app"):
            self.assertEqual(self.needed_by(program), set())
            self.assert_runs_there(program)
