"""cuload::live, on programs that are edited while they run. Without a GPU, each must still build and start."""
import os
import shutil
import unittest
from pathlib import Path

from editing import Live, Samples
from harness import NVCC, SOURCE, has_gpu, needs_gpu

WAYS = ["plain", "static", "template", "direct", "ex", "cooperative", "roomy", "library", "graph"]
STATE = ["calls", "managed", "own", "constant", "by_host", "managed_by_host"]


class Example(Live):
    def setUp(self) -> None:
        super().setUp()
        shutil.copytree(SOURCE / "tools/examples/live", self.folder, dirs_exist_ok=True)
        self.call("cmake", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={self.prefix}", f"-DCMAKE_CUDA_COMPILER={NVCC}",
                  f"-DCMAKE_CUDA_FLAGS=-L{NVCC.parents[1] / 'lib'}", "-DCMAKE_CUDA_ARCHITECTURES=75")
        self.call("cmake", "--build", "build")

    def test_the_target_changes_no_standard_and_the_variable_is_checked(self) -> None:
        self.assertNotIn("cuload", (self.folder / "counters.cu").read_text())
        self.assertNotIn("c++20", (self.folder / "build/compile_commands.json").read_text())
        status = 0 if has_gpu() else 1
        self.assertNotIn("cuload", self.call("build/counters", status=status))
        self.assertIn("nothing is watched: cannot read", self.call("build/counters", status=status, CULOAD_LIVE="nowhere"))

    @unittest.skipUnless(os.geteuid() == 0, "needs root")
    def test_a_program_with_rights_of_its_own_ignores_the_variable(self) -> None:
        program = self.folder / "build/counters"
        os.chown(program, -1, os.getegid() + 1)
        program.chmod(0o2755)
        if os.statvfs(program).f_flag & os.ST_NOSUID or "NoNewPrivs:\t1" in Path("/proc/self/status").read_text():
            self.skipTest("set-gid has no effect here")
        process = self.start(program, CULOAD_LIVE="nowhere")
        said = "".join(process.communicate(timeout=60))
        self.assertNotIn("cuload", said)
        self.assertIn(process.returncode, (0, 1), said)

    @needs_gpu
    def test_it_is_edited_broken_and_mended_with_no_lost_count(self) -> None:
        self.run_live("build/counters", "build")
        self.assertEqual(self.process.stdout.readline(), "the value is 20\n")
        self.edit("counters.cu", "x * 2", "x * 3")
        self.assertNotIn("warning", self.hear("counters.cu is reloaded"))
        self.assertEqual(self.process.stdout.readline(), "the value is 30\n")
        self.edit("counters.cu", "x * 3", "x *")
        self.assertIn("counters.cu:13", self.hear("the last good code runs on"))
        self.edit("counters.cu", "x *;", "x * 4;")
        print(self.hear("counters.cu is reloaded"), end="")
        self.assertEqual(self.process.stdout.readline(), "the value is 40\n")
        self.assertRegex(self.process.communicate("\n", timeout=60)[0], r"^(\d{3,}) launches, and the kernels counted \1\n$")


class EveryWay(Samples):
    def round(self, command: str = "") -> dict[str, int]:
        seen = self.values(command)
        self.assertEqual({name: seen.get(name) for name in STATE}, dict.fromkeys(STATE, seen.get("round", -1)), (self.folder / "errors").read_text())
        return seen

    def expect_edition(self, edition: int, command: str = "") -> dict[str, int]:
        seen = self.round(command)
        self.assertEqual({name: seen[name] for name in WAYS}, dict.fromkeys(WAYS, edition), (self.folder / "errors").read_text())
        return seen

    @needs_gpu
    def test_every_launch_follows_a_save_on_the_programs_state(self) -> None:
        self.build()
        self.run_live("./ways", ".")
        self.assertEqual(self.expect_edition(1)["threads"], 1024)
        self.hear("watching")

        self.edit("shared.cuh", "return 1", "return 2")
        said = self.hear("library.cu, ways.cu are reloaded", 1, self.round)
        self.assertIn("graphs keep the code that they captured", said)
        self.assertNotIn("warning", said)
        seen = self.expect_edition(2, "late")
        self.assertEqual((seen["first_graph"], seen["late"], seen["bounded"], seen["fits"]), (1, 2, 2, 1))

        # One file cannot take this save, and so neither does.
        self.edit("shared.cuh", "{ return 2; }", "{ return 3; }\n#ifdef __CUDACC_DEBUG__\n#error no\n#endif")
        self.hear("library.cu is not reloaded")
        self.expect_edition(2, "poll")
        self.edit("shared.cuh", "#error no", "")
        self.edit("ways.cu", "__launch_bounds__(1024)", "__launch_bounds__(256)")
        self.edit("ways.cu", "out[4] = 0;", "out[4] = ++added;")
        self.edit("ways.cu", "__device__ int calls;", "__device__ int calls, added = 100;")

        def poll() -> None:
            seen = self.round("poll")
            self.assertEqual(len({seen[name] for name in WAYS}), 1, seen)

        self.hear("ways.cu are reloaded", 1, poll)
        seen = self.expect_edition(3)
        self.assertEqual((seen["added"], seen["bounded"], seen["threads"]), (102, -1, 256))

    @needs_gpu
    def test_thrust_and_cub_follow_a_save(self) -> None:
        self.build_alone("algorithms.cu", "-arch=sm_75", "--extended-lambda")
        self.run_live("./app", "compile_commands.json")
        self.assertEqual(self.ask(), "1 100000\n")
        self.edit("algorithms.cu", "{ return 1; }", "{ return 7; }")
        self.edit("algorithms.cu", "a + b", "max(a, b)")
        self.assertNotIn("warning", self.hear("is reloaded", 1, self.ask))
        self.assertEqual(self.ask(), "7 7\n")

    @needs_gpu
    def test_a_file_that_was_edited_before_the_start_is_refused(self) -> None:
        self.build()
        self.edit("library.cu", "*out = edition()", "*out = 5")
        self.run_live("./ways", ".")
        self.expect_edition(1)
        self.assertIn("library.cu was edited after the program was built", self.hear("watching"))
        self.edit("library.cu", "*out = 5", "*out = 6")
        self.hear("library.cu is not reloaded")
        self.expect_edition(1)

    @needs_gpu
    def test_a_cluster_size_that_the_program_set_carries_over(self) -> None:
        self.build_alone("clusters.cu", "-arch=sm_90")
        self.run_live("./app", ".")
        if (first := self.ask()) == "there are no clusters\n":
            self.skipTest("needs a GPU with clusters")
        self.assertEqual(first, "2\n")
        self.edit("clusters.cu", "1 * ", "10 * ")
        self.hear("is reloaded", 1, self.ask)
        self.assertEqual(self.ask(), "20\n")

    @needs_gpu
    def test_a_graph_has_the_new_code_once_it_is_captured_again(self) -> None:
        self.build_alone("graphs.cu", "-arch=sm_80")
        self.run_live("./app", ".")
        self.assertEqual(self.ask("capture replay"), "1\n")
        self.hear("watching")
        self.edit("shared.cuh", "return 1", "return 2")
        self.assertIn("capture them again", self.hear("is reloaded", 1, lambda: self.ask("replay")))
        self.assertEqual([self.ask("replay"), self.ask("capture replay")], ["1\n", "2\n"])
        self.edit("shared.cuh", "return 2", "return 3")
        self.hear("is reloaded", 1, lambda: self.ask("capture"))
        self.assertEqual(self.ask("replay"), "3\n")

    @needs_gpu
    def test_a_kernel_that_is_first_launched_at_exit_has_the_new_code(self) -> None:
        self.assertEqual(self.save_and_exit(), "2\n-2\n")
