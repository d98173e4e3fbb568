"""Which of several toolkits is taken, on the stand-in driver."""

import subprocess

from harness import BUILD, TOOL, Case


class Choice(Case):
    def chosen_for(self, gpu):
        settings = {
            "LD_PRELOAD": str(BUILD / "tests/fake/libfake-cudart.so"),
            "LD_LIBRARY_PATH": str(BUILD / "tests/fake"),  # or a real driver may be found first
            "FAKE_GPUS": gpu,
            "FAKE_RELEASE": "13000",
            "CULOAD_TOOLKIT": "",
            "CUDA_HOME": str(self.folder / "13"),
            "CUDA_PATH": "",
            "CONDA_PREFIX": str(self.folder / "12"),
        }
        done = subprocess.run([TOOL, "doctor", "--json"], env={**self.environment, **settings}, capture_output=True)
        # Its NVRTC is only a stub, which the report names as what cannot be opened.
        return {release for release in ("12", "13") if f"{self.folder}/{release}/lib" in done.stdout.decode()}

    def test_one_that_knows_the_gpu_comes_before_one_that_has_dropped_it(self):
        for release in ("12", "13"):
            self.write(f"{release}/lib/libnvrtc.so.{release}", b"\x7fELF")
            self.write(f"{release}/lib/libnvrtc-builtins.so.{release}.0", "")
        self.assertEqual(self.chosen_for("90"), {"13"})
        self.assertEqual(self.chosen_for("61"), {"12"})
