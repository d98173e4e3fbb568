"""A library with static cuload in it can be closed. It runs on the GPU if there is one, and else on the stand-in."""

from pathlib import Path

from harness import BUILD, CXX, KERNELS, has_gpu
from installed import Installed

SOURCES = Path(__file__).parent / "unload"


class Unload(Installed):
    def test_each_new_build_runs_and_memory_stays_flat(self):
        # Or the loader would bind libstdc++, which it never unloads, to this library's instances of its templates.
        self.write("exports.map", "{ global: edition; local: *; };")
        for edition in (10, 20):
            build = ["-std=c++20", "-shared", "-fPIC", f"-DEDITION={edition}", "-o", f"edition{edition}.so"]
            self.call(CXX, *build, SOURCES / "effect.cpp", "-Wl,--version-script=exports.map", *self.flags("cuload-static"))
        self.call(CXX, SOURCES / "host.cpp", "-o", "host", "-ldl")
        driver = {} if has_gpu() else {"LD_PRELOAD": str(BUILD / "tests/fake/libfake-cudart.so")}
        growth = int(self.call("./host", KERNELS / "basic.ptx", **driver))
        self.assertLess(growth, 32 << 10)
