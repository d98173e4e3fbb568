"""The tool on files with many images, and on fatbins of its own making."""
import os
import pty
import re
import shutil
import subprocess
from pathlib import Path

from harness import KERNELS, NVCC, TARGET, TOOL, Case

TWO = KERNELS / "two_units.so"


class Libraries(Case):
    def library(self, name: str) -> Path:
        found = sorted(NVCC.parents[1].glob(f"lib*/lib{name}.so.*"))
        if not found:
            self.skipTest(f"needs the toolkit's lib{name}")
        return found[0]

    def test_summary_find_and_extract(self) -> None:
        summary = self.report("inspect", TWO, "--summary")
        self.assertIn(("ptx", "sm_75", 1), [(each["kind"], each["arch"], each["entries"]) for each in summary["architectures"]])
        (found,) = self.report("inspect", TWO, "--find", "gain")["found"]
        self.assertEqual({entry["kind"] for entry in found["entries"]}, {"cubin", "ptx"})
        self.assert_refused(["inspect", TWO, "--find", "gian"], "not_found", "did you mean 'gain'")

        self.report("extract", TWO, "--find", "gain", "--arch", "sm_90", "-o", "one.bin")
        self.report("extract", TWO, "--image", str(found["image"]), "-o", "one.ptx")
        for name, kind in (("one.bin", "cubin"), ("one.ptx", "ptx")):
            self.assertEqual(self.report("inspect", name)["images"][0]["format"], kind)
            self.report("check", name, *TARGET, "--require", "gain")
        self.assert_refused(["extract", TWO, "-o", "one.bin"], "ambiguous", "several images")

    def test_check_takes_all_images_or_the_one_that_is_named(self) -> None:
        self.assertEqual(self.report("check", TWO, *TARGET, "--all")["runnable"], 2)
        self.report("check", TWO, *TARGET, "--require", "run")
        report = self.assert_refused(["check", KERNELS / "basic.cubin", "--arch", "sm_80", "--all"], "wrong_architecture")
        self.assertEqual(report["missing_kernels"], ["run"])

    def test_nvidia_s_libraries_get_the_right_verdicts(self) -> None:
        toolkit = re.findall(r"release (\d+\.\d+)", self.call(NVCC, "--version"))[0]
        for name in ("curand", "cublas", "cublasLt", "nccl"):
            self.report("check", self.library(name), "--all", "--arch", "sm_90", "--driver", toolkit)
            self.assert_refused(["check", self.library(name), "--all", "--arch", "sm_37", "--driver", toolkit], "wrong_architecture")

    def test_progress_shows_on_a_terminal_only(self) -> None:
        terminal, other_end = pty.openpty()
        self.addCleanup(os.close, terminal)
        self.addCleanup(os.close, other_end)
        subprocess.run([TOOL, "inspect", self.library("cublasLt"), "--find", "nothing_at_all"], stderr=other_end)
        self.assertRegex(os.read(terminal, 1000).decode(), r"\r\d+ of \d+ images")

    def test_several_architectures_make_one_fatbin(self) -> None:
        self.report("build", KERNELS / "basic.cu", "--arch", "sm_80", "--arch", "sm_90", "--arch", "compute_90", "-o", "all.fatbin")
        entries = self.report("inspect", "all.fatbin")["images"][0]["entries"]
        self.assertEqual([(entry["kind"], entry["arch"]) for entry in entries], [("cubin", "sm_80"), ("cubin", "sm_90"), ("ptx", "sm_90")])
        if cuobjdump := shutil.which("cuobjdump", path=NVCC.parent):
            self.assertRegex(self.call(cuobjdump, "-lelf", "-lptx", "all.fatbin"), r"(?s)sm_80.cubin.*sm_90.cubin.*sm_90.ptx")

    def test_inspect_shows_a_kernel_s_needs_and_hides_internal_variables(self) -> None:
        triton = Path(__file__).parents[1] / "samples/triton_softmax.ptx"
        (kernel,) = self.report("inspect", triton)["images"][0]["kernels"]
        self.assertEqual((kernel["required_block"][1:], kernel["dynamic_shared"], kernel["param_offsets"][:2]), ([1, 1], True, [0, 8]))
        self.assertIn("required block", self.call(TOOL, "inspect", triton))
        sharing = KERNELS / "sharing.ptx"
        self.assertNotIn("$str", self.call(TOOL, "inspect", sharing))
        self.assertIn("$str", self.call(TOOL, "inspect", sharing, "--internal"))
        internal = {each["name"]: each.get("internal", False) for each in self.report("inspect", sharing)["images"][0]["variables"]}
        self.assertEqual((internal["$str"], internal["total"]), (True, False))
