"""Where cuload::live sends each launch, on the stand-in runtime. That shows which code is launched, and not what it computes."""
import json
import re
import shutil
import unittest
from functools import partial

from editing import Samples
from harness import BUILD, NVCC, Report
from installed import manual

FAKES = BUILD / "tests/fake"
# As CUfunction_attribute numbers them.
DYNAMIC_SHARED, CLUSTER_SHAPE, CLUSTER_POLICY = "8", ("11", "12", "13"), "15"

MAIN = """#include <cstdio>
#include "config.h"
void step();
int main() {
    for (char line[32]; std::fgets(line, sizeof line, stdin) != nullptr; std::puts(""), std::fflush(stdout)) {
        for (int i = 0; i < rounds; ++i) step();
    }
}
"""
STEP = """#include "config.h"
#ifdef OTHER
__host__ __device__ int weight() { return 100; }
#else
__host__ __device__ int weight() { return 200; }
#endif
__global__ void run(int* out) { *out = weight() * rounds; }
void step() { run<<<1, 1>>>(nullptr); }
"""


class Routes(Samples):
    runtime = ("-cudart=none", "-L", FAKES, "-lfake-cudart", "-Xlinker", f"-rpath={FAKES}")

    def setUp(self) -> None:
        super().setUp()
        self.environment["FAKE_LAUNCHES"] = "launches"
        # This path is searched before the program's own, and may lead to a real driver.
        self.environment["LD_LIBRARY_PATH"] = f"{FAKES}:{self.environment['LD_LIBRARY_PATH']}"

    def launches(self, command: str = "") -> list[Report]:
        """Those of one more round."""
        log = self.write("launches", "")
        self.seen = self.ask(command)
        return [json.loads(line) for line in log.read_text().splitlines()]

    def expect_all_new(self, before: list[Report], after: list[Report]) -> None:
        """The same launches, each of other code."""
        self.assertTrue(before)
        self.assertEqual([each["launch"] for each in after], [each["launch"] for each in before])
        old = {each["code"] for each in before}
        self.assertEqual([each["symbol"] for each in after if each["code"] in old], [])

    def expect_edited_new(self, before: list[Report], after: list[Report]) -> None:
        """After an edit to `edition`, which all the kernels of `ways` call but one."""
        self.expect_all_new(*([each for each in one if "stateful" not in each["symbol"]] for one in (before, after)))
        self.assertEqual(*([each for each in one if "stateful" in each["symbol"]] for one in (before, after)))

    def test_every_launch_follows_a_save_and_all_files_or_none_do(self) -> None:
        self.build()
        self.run_live("./ways", ".")
        self.ask()
        self.hear("watching library.cu, ways.cu")
        built = self.launches()

        self.edit("shared.cuh", "return 1", "return 2")
        said = self.hear("library.cu, ways.cu are reloaded", 1, self.ask)
        self.assertIn("graphs keep the code that they captured", said)
        self.assertNotIn("warning", said)
        second = self.launches()
        self.expect_edited_new(built, second)
        self.assertEqual([each[DYNAMIC_SHARED] for each in second if "roomy" in each["symbol"]], [90000])
        self.assertEqual([each[DYNAMIC_SHARED] for each in second if "together" in each["symbol"]], [40000])
        self.assertNotIn(self.launches("late")[0]["code"], {each["code"] for each in built + second})

        self.edit("shared.cuh", "{ return 2; }", "{ return 3; }\n#ifdef __CUDACC_DEBUG__\n#error no\n#endif")
        self.hear("library.cu is not reloaded")
        self.assertEqual(self.launches("poll"), second)
        self.assertIn("threads=1024", self.seen)

        self.edit("shared.cuh", "#error no", "")
        self.edit("ways.cu", "__launch_bounds__(1024)", "__launch_bounds__(256)")
        self.hear("ways.cu are reloaded", 1, lambda: self.ask("poll"))
        third = self.launches()
        self.assertIn("threads=256", self.seen)
        self.expect_edited_new(second, third)

    def test_thrust_and_cub_follow_a_save(self) -> None:
        self.build_alone("algorithms.cu", "-arch=sm_75", "--extended-lambda")
        self.run_live("./app", ".")
        built = self.launches()
        self.edit("algorithms.cu", "{ return 1; }", "{ return 7; }")
        self.assertNotIn("warning", self.hear("is reloaded", 1, self.ask))
        self.expect_all_new(built, self.launches())

    def test_the_cluster_attributes_that_the_program_set_carry_over(self) -> None:
        self.build_alone("clusters.cu", "-arch=sm_90")
        self.run_live("./app", ".")
        built = self.launches()
        self.edit("clusters.cu", "1 * ", "10 * ")
        self.hear("is reloaded", 1, self.ask)
        [saved] = self.launches()
        self.expect_all_new(built, [saved])
        self.assertEqual([saved.get(which) for which in (*CLUSTER_SHAPE, CLUSTER_POLICY)], [2, 1, 1, 1])

    def test_a_file_that_was_edited_before_the_start_keeps_its_built_code(self) -> None:
        self.build()
        self.edit("library.cu", "*out = edition()", "*out = 5")
        self.run_live("./ways", ".")
        self.ask()
        self.assertIn("library.cu was edited after the program was built", self.hear("watching"))
        built = [(each["symbol"], each["code"]) for each in self.launches()]
        self.edit("library.cu", "*out = 5", "*out = 6")
        self.hear("library.cu is not reloaded")
        self.assertEqual([(each["symbol"], each["code"]) for each in self.launches()], built)

    def test_a_file_with_rdc_that_stands_alone_follows_a_save(self) -> None:
        self.build(relocatable=True)
        self.run_live("./ways", ".")
        self.ask()
        self.hear("watching library.cu, ways.cu")
        built = self.launches()
        self.edit("shared.cuh", "return 1", "return 2")
        self.hear("are reloaded", 1, self.ask)
        self.expect_edited_new(built, self.launches())

    def test_a_save_that_the_host_sees_is_refused_in_every_file_and_named(self) -> None:
        self.build()
        self.run_live("./ways", ".")
        self.ask()
        self.hear("watching")
        built = self.launches()
        self.edit("shared.cuh", "BLOCK 32", "BLOCK 64")
        self.assertRegex(self.hear("restart to apply this", 2), r"shared.cuh:\d+: #define BLOCK 64")
        self.assertEqual(self.launches(), built)

    def test_a_file_that_was_only_touched_follows_a_save(self) -> None:
        self.build()
        (self.folder / "shared.cuh").touch()
        self.run_live("./ways", ".")
        self.ask()
        self.hear("watching library.cu, ways.cu")

    def test_a_program_that_launches_only_through_a_graph_follows_a_save(self) -> None:
        self.build_alone("graphs.cu", "-arch=sm_80")
        self.run_live("./app", ".")
        last = self.launches("capture")
        self.hear("watching")
        for edition, command in enumerate(["capture", "replay"], 1):
            self.edit("shared.cuh", f"return {edition}", f"return {edition + 1}")
            self.hear("capture them again", 1, partial(self.ask, command))
            now = self.launches("capture")
            self.expect_all_new(last, now)
            last = now

    @unittest.skipUnless(shutil.which("bear"), "needs bear")
    def test_the_manuals_recipe_for_make_gives_a_program_that_follows_a_save(self) -> None:
        self.write("Makefile", f"app: clusters.o\n\t{NVCC} $^ {' '.join(map(str, self.runtime))} $(LDLIBS) -o $@\n"
                               f"clusters.o: clusters.cu\n\t{NVCC} -arch=sm_90 -c $<\nclean:\n\trm -f app *.o\n")
        self.write("recipe", "#!/bin/sh -e\n" + manual("docs/live.md", "sh", "bear")).chmod(0o755)
        self.environment["MAKEFLAGS"] = "--silent"
        self.run_live("./recipe", "nowhere")
        built = self.launches()
        self.edit("clusters.cu", "1 * ", "10 * ")
        self.hear("is reloaded", 1, self.ask)
        self.expect_all_new(built, self.launches())

    def test_what_cannot_follow_a_save_is_named(self) -> None:
        self.save_and_exit()

    def test_a_program_from_another_toolkit_is_told_so(self) -> None:
        self.build_alone("clusters.cu", "-arch=sm_90", "--no-compress")
        program = self.folder / "app"
        program.write_bytes(re.sub(rb"release 1\d\.\d", b"release 11.8", program.read_bytes()).replace(b"st.global", b"st.shared"))
        self.run_live("./app", ".")
        self.ask()
        self.assertIn("it was built with CUDA 11.8", self.hear("cannot be edited"))

    def build_project(self, commands: dict[str, str], *linked: str) -> None:
        """Each command makes the object that is its key. Starts the program that has some of those."""
        (self.folder / "main.cpp").write_text(MAIN)
        entries = [{"directory": str(self.folder), "file": command.split()[-1], "command": f"{NVCC} -arch=sm_90 -o {output} -c {command}"}
                   for output, command in {"main.o": "main.cpp", **commands}.items()]
        self.write("compile_commands.json", json.dumps(entries))
        for entry in entries:
            self.call(*entry["command"].split())
        if any("-rdc" in command for command in commands.values()):
            self.call(NVCC, "-arch=sm_90", "-L", NVCC.parents[1] / "lib", "-dlink", *linked, "-o", "linked.o")
            linked += ("linked.o",)
        self.call(NVCC, "main.o", *linked, *self.runtime, *self.flags("cuload-live"), "-o", "app")
        self.run_live("./app", ".")
        self.ask()

    def test_cuda_in_a_cpp_file_of_two_targets_follows_the_command_that_is_in_the_program(self) -> None:
        self.write("config.h", "constexpr int rounds = 1;\n")
        self.write("step.cpp", STEP)
        flags = "-x cu -t0 --ftemplate-backtrace-limit=0"
        self.build_project({"other.o": f"{flags} -DOTHER step.cpp", "step.o": f"{flags} step.cpp"}, "step.o")
        self.hear("watching step.cpp")
        built = self.launches()
        self.edit("step.cpp", "return 100", "return 101")
        self.hear("step.cpp is reloaded", 1, self.ask)
        self.assertEqual(self.launches(), built)

        # The host has a version of this function too, which nothing calls.
        self.edit("step.cpp", "return 200", "return 201")
        self.assertNotIn("restart", self.hear("step.cpp is reloaded", 1, self.ask))
        self.expect_all_new(built, self.launches())

        self.edit("config.h", "= 1", "= 2")
        self.assertRegex(self.hear("restart to apply this"), r"main.cpp is not reloaded.* in main, .*\n  config.h:1: constexpr int rounds = 2;")

    def test_an_instance_of_a_template_that_another_file_calls_cannot_be_edited(self) -> None:
        self.write("config.h", "constexpr int rounds = 1;\n")
        scaled = "template <class T> __host__ __device__ T scaled(T x) { return x * 2; }\ntemplate int scaled(int);\n"
        self.write("step.cu", scaled + STEP.replace("return 200", "return scaled(200)"))
        self.write("user.cpp", "template <class T> T scaled(T); int use() { return scaled(1); }")
        self.build_project({"step.o": "step.cu", "user.o": "user.cpp"}, "step.o", "user.o")
        self.hear("watching")
        self.edit("step.cu", "x * 2", "x * 3")
        self.assertIn("in scaled<int>(int)", self.hear("restart to apply this").replace("int scaled", "scaled"))

    def test_rdc_files_that_share_a_function_are_named_at_the_start(self) -> None:
        self.write("config.h", "constexpr int rounds = 1;\n")
        self.write("step.cu", STEP)
        self.write("user.cu", "__device__ int weight(); __global__ void use(int* out) { *out = weight(); }")
        self.build_project({"step.o": "-rdc=true step.cu", "user.o": "-rdc=true user.cu"}, "step.o", "user.o")
        said = self.hear("cannot be edited", 2)
        self.assertIn("step.cu cannot be edited: another file calls its weight()", said)
        self.assertIn("user.cu cannot be edited: it uses weight() from another file", said)
