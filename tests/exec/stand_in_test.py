"""`cuload exec` in front of a stand-in driver, which prints what it is given."""
import os
import re
import shutil
import signal
import subprocess

from harness import BUILD, CXX, KERNELS, NVCC, TOOL
from installed import manual
from running import STAND_IN, ExecCase, kernel, module

THREE = module(".global .u32 total;\n", kernel("one"), kernel("two"), kernel("counts", 1, "ld.global.u32 v, [total];"))
WRONG = KERNELS / "basic_sm80.cubin"


class StandIn(ExecCase):
    def setUp(self) -> None:
        super().setUp()
        self.environment["LD_LIBRARY_PATH"] = str(STAND_IN)
        self.write("three.ptx", THREE)
        self.write("new.ptx", THREE.replace("8.0", "9.9"))

    def given(self, code: str, **settings) -> list[str]:
        """The kernels of each image that reaches the driver in a healthy run."""
        output, errors = self.through(*self.python(code), **settings)
        self.assertEqual(errors, "")
        return [" ".join(re.findall(r"entry (\w+)", line)) for line in output.splitlines() if line.startswith("given")]


class Process(StandIn):
    def test_the_arguments_streams_and_status_are_the_programs(self) -> None:
        words = ["--json", "", "[a,b]", "--", "--help", "$(false) *"]
        script = 'cat; printf "<%s>" "$@"; echo trouble >&2; ls /proc/self/fd; grep -E "Sig(Blk|Ign)" /proc/self/status; exit 42'
        runs = [subprocess.run([*start, "sh", "-c", script, "sh", *words], input="typed", text=True, capture_output=True,
                               env=self.environment) for start in ([], [TOOL, "exec", "--"], [TOOL, "exec"])]
        self.assertEqual({(run.returncode, run.stdout, run.stderr) for run in runs}, {(42, runs[0].stdout, "trouble\n")})

    def test_the_manuals_commands_run_as_they_are_written(self) -> None:
        python, program = self.python("print(sys.argv[1:], get('cuModuleLoad', 'new.ptx')[0])")
        self.write("app", f'#!/bin/sh\nexec "{python}" "{program}" "$@"\n').chmod(0o755)
        repaired = "['--its-own-flags'] 0"
        for page, expected in [("README.md", [repaired]), ("docs/exec.md", [repaired, "[] 222"])]:
            said = self.call("sh", "-ec", manual(page, "sh", "cuload exec"), PATH=f"{TOOL.parent}:{os.environ['PATH']}")
            self.assertEqual(re.findall(r"(?m)^\[.*", said), expected)

    def test_signals_reach_the_program_itself_and_a_killed_one_leaves_nothing(self) -> None:
        process = self.start(TOOL, "exec", "--", "sh", "-c", "echo $$; exec sleep 60")
        self.assertEqual(int(process.stdout.readline()), process.pid)
        self.assertEqual([each.stat().st_mode & 0o777 for each in self.place.iterdir()], [0o700])
        process.kill()
        self.finish(process, -signal.SIGKILL)
        self.wait_for(lambda: not list(self.place.iterdir()))

    def test_a_child_is_helped_after_its_parent_has_gone(self) -> None:
        child = self.python("get('cuModuleLoad', 'new.ptx')")
        self.through("sh", "-c", '(sleep 0.5; "$@") > child.log 2>&1 &', "sh", *child)
        self.wait_for(lambda: "compiled as .version" in (self.folder / "child.log").read_text())

    def test_the_folder_of_a_killed_keeper_is_swept_away(self) -> None:
        os.utime(self.write("private/.cuload-exec-old/mark", "").parent, (0, 0))
        self.through("true")
        self.wait_for(lambda: not list(self.place.iterdir()))

    def test_as_the_first_process_of_a_container_it_passes_everything_on(self) -> None:
        first = ["unshare", "--map-root-user", "--pid", "--fork", "--kill-child", "--mount-proc"]
        if subprocess.run([*first, "true"], capture_output=True).returncode != 0:
            self.skipTest("needs namespaces")
        program = self.python(f"""import signal
signal.signal(signal.SIGTERM, lambda *_: os._exit(7))
get('cuModuleLoad', '{WRONG}')
try: os.wait()
except ChildProcessError: os.kill(1, signal.SIGTERM); time.sleep(60)""")
        self.assertIn("no code in it runs", self.call(*first, TOOL, "exec", "--", *program, status=7))
        self.assertEqual(list(self.place.iterdir()), [])
        self.call(*first, TOOL, "exec", "--", "sh", "-c", "kill -KILL $$", status=137)

    def test_a_place_that_others_can_write_in_is_refused(self) -> None:
        for mode, place in [(0o1777, self.place), (0o777, self.place / "own"), (0o770, self.place / "own")]:
            place.mkdir(mode=0o700, exist_ok=True)
            self.place.chmod(mode)
            places = dict.fromkeys(["TMPDIR", "XDG_RUNTIME_DIR", "HOME"], str(place))
            self.assertIn("only you can write in", self.through("true", status=1, **places)[1])

    def test_a_program_that_cannot_be_run_gives_a_shells_status(self) -> None:
        self.assertIn("cannot run no-such-program", self.through("no-such-program", status=127)[1])
        self.assertIn("Permission denied", self.through("./three.ptx", status=126)[1])
        self.assertIn("no program was named", self.through(status=1)[1])

    def test_it_works_from_a_moved_prefix_and_inside_itself(self) -> None:
        self.call("meson", "install", "-C", BUILD, "--no-rebuild", "--quiet", "--destdir", self.folder / "staged")
        shutil.move(next((self.folder / "staged").rglob("bin")).parent, self.folder / "moved prefix")
        tool = self.folder / "moved prefix/bin/cuload"
        said = self.call(tool, "exec", "--", tool, "exec", "--", *self.python("need('cuModuleLoad', 'new.ptx')"))
        self.assertEqual(said.count("compiled as .version"), 1)

    def test_a_linked_program_and_one_that_asks_for_addresses_are_helped(self) -> None:
        source = self.write("linked.cpp", """#include <cuda.h>
            int main(int count, char**) {
                CUmodule module; auto load = cuModuleLoad; cuInit(0);
                if (count > 1) cuGetProcAddress("cuModuleLoad", (void**)&load, count == 2 ? 12000 : 14000, 0, nullptr);
                return load(&module, "new.ptx"); }""")
        self.call(CXX, source, "-I", NVCC.parents[1] / "include", STAND_IN / "libcuda.so.1", "-o", "linked")
        self.call("./linked", status=222)
        self.assertIn("compiled as", self.through("./linked")[1])
        self.assertIn("compiled as", self.through("./linked", "by address")[1])
        self.assertEqual(self.through("./linked", "by address", "with a later signature"), ("", ""))

    def test_under_a_driver_before_12_the_program_runs_unaided(self) -> None:
        output, errors = self.through("printenv", "LD_LIBRARY_PATH", FAKE_RELEASE="11040")
        self.assertEqual(output.strip(), str(STAND_IN))
        self.assertIn("needs driver 525", errors)


class Explaining(StandIn):
    def test_a_failure_is_explained_once_for_all_processes(self) -> None:
        program = self.python(f"for _ in range(3): result, _ = get('cuModuleLoad', '{WRONG}')\nsys.exit(result)")
        _, errors = self.through("sh", "-c", '"$@" & "$@"; status=$?; wait; exit $status', "sh", *program, status=209)
        self.assertEqual(errors.count("cuload: "), 1)
        self.assertRegex(errors, rf"(?s){WRONG}: no code in it runs on .*sm_90.*sm_80.*\nhint: ")

    def test_it_is_explained_however_the_program_ends_and_while_it_goes_on(self) -> None:
        for ending, status in [("os.abort()", -signal.SIGABRT), ("os._exit(0)", 0), ("pass", 0)]:
            program = self.python(f"get('cuModuleLoad', '{WRONG}')\n{ending}")
            self.assertIn("no code in it runs", self.through(*program, status=status)[1])
        server = self.start(TOOL, "exec", "--", *self.python(f"get('cuModuleLoad', '{WRONG}')\ntime.sleep(60)"))
        self.assertIn("no code in it runs", server.stderr.readline())
        self.assertIsNone(server.poll())

    def test_a_lookup_names_the_library_that_holds_the_code_and_gives_the_log(self) -> None:
        text = module(kernel("one", 1, "frobnicate;"), kernel("two")).replace("\n", "\\n")
        self.call(CXX, "-shared", "-fPIC", self.write("held.cpp", f'char image[] = "{text}";'), "-o", "libheld.so")
        program = self.python("image = CDLL('./libheld.so').image\n"
                              "code = need('cuLibraryLoadData', image, None, None, 0, None, None, 0)\n"
                              "sys.exit(get('cuLibraryGetKernel', code, 'one')[0])")
        for flags in [(), ("--explain-only",)]:
            self.assertRegex(self.through(*program, flags=flags, status=218)[1],
                             r"(?s)libheld.so:7: .*7 \| frobnicate;.*ptxas application ptx input")

    def test_a_failure_that_the_program_gets_round_is_no_alarm(self) -> None:
        probe = (f"get('cuModuleLoad', '{WRONG}'); get('cuModuleLoad', 'no such file')\n"
                 "code = library('three.ptx'); get('cuLibraryGetKernel', code, 'absent'); need('cuLibraryGetKernel', code, 'one')\n")
        self.assertEqual(self.through(*self.python(probe))[1], "")
        self.assertEqual(self.through(*self.python(probe + "os._exit(0)"))[1], "")
        self.assertIn("may not matter", self.through(*self.python(probe + "sys.exit(1)"), status=1)[1])

    def test_a_failed_lookup_that_goes_unnoticed_is_explained_if_the_program_dies(self) -> None:
        lookups = f"get('cuLibraryGetKernel', library('{WRONG}'), 'one'); need('cuLibraryGetKernel', library('three.ptx'), 'one')\n"
        self.assertEqual(self.through(*self.python(lookups))[1], "")
        self.assertRegex(self.through(*self.python(lookups + "os.abort()"), status=-signal.SIGABRT)[1], "(?s)may not matter.*no code in it")

    def test_under_eager_loading_code_for_another_gpu_is_no_alarm(self) -> None:
        load = f"get('cuLibraryLoadData', read('{WRONG}'), None, None, 0, None, None, 0)\n"
        self.assertEqual(self.through(*self.python(load), FAKE_EAGER="1")[1], "")
        self.assertIn("no code in it", self.through(*self.python(load + "os._exit(1)"), status=1, FAKE_EAGER="1")[1])

    def test_an_invalid_image_gets_its_cause(self) -> None:
        if "release 12" in self.call(NVCC, "--version"):
            self.skipTest("needs a toolkit that is later than CUDA 12")
        program = self.python(f"sys.exit(get('cuModuleLoadData', read('{KERNELS}/basic.cubin'))[0])")
        self.assertRegex(self.through(*program, status=200, FAKE_RELEASE="12040")[1],
                         r"(?s)python.* loads from memory.* too old.*built by CUDA 13.*hint: upgrade to driver 580")

    def test_a_modules_bad_ptx_fails_at_its_load(self) -> None:
        self.write("bad.ptx", module(kernel("one"), kernel("two", 1, "frobnicate;")))
        self.through(*self.python("sys.exit(get('cuModuleLoadData', read('bad.ptx'))[0])"), status=218)

    def test_a_link_names_what_is_undefined(self) -> None:
        _, errors = self.through(*self.python(f"sys.exit(link('{KERNELS}/caller.ptx') == 999)"), status=1)
        self.assertRegex(errors, r"cuload: .*(undefined|not defined|defines)")

    def test_explain_only_gives_the_driver_nothing_else(self) -> None:
        program = self.python("print(get('cuLibraryGetKernel', library('new.ptx'), 'one')[0], get('cuModuleLoad', 'new.ptx')[0])\n"
                              "need('cuLibraryGetKernel', library('three.ptx'), 'one'); sys.exit(1)")
        output, errors = self.through(*program, flags=("--explain-only",), status=1)
        self.assertEqual(output, self.call(*program, status=1))
        self.assertRegex(errors, r"(?s)new.ptx is PTX 9.9, but driver 580 .*no repair, since --explain-only was given\nhint: upgrade")


class Repairing(StandIn):
    def test_ptx_that_is_too_new_is_relabelled_by_every_way_in(self) -> None:
        ways = ["need('cuModuleLoad', 'new.ptx')", "need('cuModuleLoadData', read('new.ptx'))",
                "need('cuModuleLoadDataEx', read('new.ptx'), 1, (c_int * 1)(0), (c_void_p * 1)(32))",
                "code = library('new.ptx')\nfor name in 'one', 'two', 'counts': need('cuLibraryGetKernel', code, name)",
                "need('cuModuleGetFunction', need('cuLibraryGetModule', library('new.ptx')), 'one')",
                "assert call('cuLinkAddData_v2', None, 1, read('new.ptx'), len(read('new.ptx')), '', 0, None, None) == 0"]
        for way in ways:
            for mode in ["", "1"]:
                with self.subTest(way=way, eager=mode):
                    output, errors = self.through(*self.python(way), FAKE_EAGER=mode)
                    self.assertIn("given .version 9.0", output)
                    self.assertRegex(errors, r"\Acuload: .* is PTX 9.9, .* compiled as .version 9.0\n\Z")

    def test_text_as_an_editor_saves_it_is_repaired(self) -> None:
        self.write("marked.ptx", "\ufeff" + THREE)
        self.assertRegex(self.through(*self.python("need('cuModuleLoad', 'marked.ptx')"))[1], r"\Acuload: .*marked.ptx.*\n\Z")

    def test_a_repair_that_fails_leaves_the_drivers_own_result(self) -> None:
        self.write("newer.ptx", module(kernel("one", 1, "frobnicate;"), kernel("two"), version="9.9"))
        for way in ["get('cuModuleLoad', 'newer.ptx')", "get('cuLibraryGetKernel', library('newer.ptx'), 'one')"]:
            _, errors = self.through(*self.python(f"sys.exit({way}[0])"), status=222)
            self.assertRegex(errors, r"(?s)\Acuload: .* is PTX 9.9, but .* does not compile as that.*hint: upgrade")


class Cutting(StandIn):
    def test_only_what_is_looked_up_is_compiled_and_all_is_unloaded(self) -> None:
        start = "code = library('three.ptx')\n"
        self.assertEqual(self.given(start + "for name in 'two', 'absent', 'two': get('cuLibraryGetKernel', code, name)"), ["", "two"])
        self.assertEqual(self.given(start + "need('cuModuleGetFunction', need('cuLibraryGetModule', code), 'one')"), ["", "one"])
        shared = start + "need('cuLibraryGetGlobal', None, code, 'total'); need('cuLibraryGetKernel', code, 'counts')\n"
        self.assertEqual(self.given(shared), ["", "counts"])
        output, _ = self.through(*self.python(shared + "need('cuLibraryGetKernel', code, 'one'); call('cuLibraryUnload', code)"))
        self.assertEqual((output.count("given"), output.count("unloaded")), (3, 3))

    def test_a_piece_keeps_the_options_of_its_fatbin(self) -> None:
        self.call(NVCC, "-fatbin", "-gencode", "arch=compute_75,code=compute_75", "-maxrregcount=40", "three.ptx")
        output, _ = self.through(*self.python("need('cuLibraryGetKernel', library('three.fatbin'), 'two')"))
        self.assertRegex(output, r"given -maxrregcount=40 .version \S+ .entry two\n")

    def test_a_cut_does_not_depend_on_the_programs_memory(self) -> None:
        """A compile in the background may go on after `dlclose` has taken the image away."""
        self.call(NVCC, "-fatbin", "--no-compress", "-gencode", "arch=compute_75,code=compute_75", "three.ptx")
        self.assertEqual(self.given("""image = create_string_buffer(read('three.fatbin'))
code = need('cuLibraryLoadData', image, None, None, 0, (c_int * 1)(1), (c_void_p * 1)(1), 1)
memset(image, 0, len(image)); need('cuLibraryGetKernel', code, 'two')"""), ["", "two"])

    def test_what_is_not_understood_goes_to_the_driver_whole(self) -> None:
        lookup = "need('cuLibraryGetKernel', library('three.ptx'), 'one')"
        for settings in [{"FAKE_EAGER": "1"}, {"FAKE_RELEASE": "12030"}, {"FAKE_RELEASE": "13060"},
                         {"FAKE_GPUS": "9 8"}, {"flags": ("--explain-only",)}]:
            self.assertEqual(self.given(lookup, **settings), ["one two counts"], settings)
        self.assertEqual(self.given(lookup, FAKE_RELEASE="13050", FAKE_GPUS="9 9"), ["", "one"])
        with_options = "need('cuLibraryLoadData', read('three.ptx'), (c_int * 1)(0), (c_void_p * 1)(32), 1, None, None, 0)"
        self.assertEqual(self.given(with_options), ["one two counts"])
        for text in [THREE.replace("sm_75", "sm_75, debug"), THREE.replace(".global", ".extern .global", 1), THREE + ".novel thing;"]:
            self.write("three.ptx", text)
            self.assertEqual(self.given(lookup), ["one two counts"], text)

    def test_after_many_lookups_the_rest_is_compiled_ahead(self) -> None:
        self.write("many.ptx", module(*(kernel(f"k{i}") for i in range(30))))
        program = "code = library('many.ptx')\nfor i in range({}): need('cuLibraryGetKernel', code, f'k{{i}}')\n"
        self.assertEqual(len(self.given(program.format(7), CULOAD_THREADS="4")), 1 + 7)
        process = self.start(TOOL, "exec", "--", *self.python(program.format(8) + "time.sleep(60)"), CULOAD_THREADS="4")
        self.assertEqual(len({process.stdout.readline() for _ in range(1 + 30)}), 1 + 30)

    def test_an_unload_ends_the_compiling_ahead(self) -> None:
        self.write("many.ptx", module(*(kernel(f"k{i}") for i in range(400))))
        program = ("code = library('many.ptx')\nfor i in range(25): need('cuLibraryGetKernel', code, f'k{i}')\n"
                   "call('cuLibraryUnload', code); time.sleep(2)")
        self.assertLess(len(self.given(program, CULOAD_THREADS="16", FAKE_SLOW="1")), 400)

    def test_every_call_of_the_header_on_a_library_or_a_module_is_forwarded(self) -> None:
        header = os.environ.get("CULOAD_TEST_HEADER", NVCC.parents[1] / "include/cuda.h")
        declarations = re.findall(r"CUresult\s+(cu\w+)\s*\(([^;]*)\);", self.call(CXX, "-E", "-P", "-xc", header))
        needed = {name for name, parameters in declarations if re.search(r"\bCU(library|module)\b", parameters)}
        self.assertGreater(len(needed), 15)
        defined = self.call("nm", "-D", "--defined-only", "--format=just-symbols", BUILD / "tools/exec/libcuload-exec.so").split()
        # The driver refuses to unload the module of a library, be it a stand-in or not.
        self.assertEqual(needed - set(defined), {"cuModuleUnload"})
        self.assertEqual([each for each in defined if not re.match("cu[A-Z]", each) or "Launch" in each], [])
