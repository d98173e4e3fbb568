"""What users hold from earlier releases keeps working, and the binary interface changes only with the soname."""

import functools
import json
import os
import re
import shutil
import tempfile
import unittest
from pathlib import Path

import abi
from harness import BUILD, CXX, KERNELS, NVCC, SOURCE, STRICT, TARGET, Case, needs_gpu

RELEASED = SOURCE / "tests/released"
# Each program, and what it links.
PROGRAMS = {
    "0.1/program.cpp": ["-lcuload"],
    "0.1/everything.cpp": ["-lcuload"],
    "0.2/program.cpp": ["-Xlinker", f"@{BUILD / 'packaging/cuload-program.link'}", "-lcuload-program", "-lcuload",
                        "-ldl"],
    "0.2/program.c": ["-lcuload-c"],
}
# A class now inherits these, so the same call in source code reaches another symbol.
INHERITED = {"cuload::Module::image() const"}
# The driver maps memory where the sanitizer would keep a gap, and neither it nor the compilers free everything.
ASAN_OPTIONS = "protect_shadow_gap=0:detect_leaks=0"


@functools.cache
def programs_folder() -> Path:
    """It outlasts a test, so that each program is compiled once."""
    scratch = tempfile.TemporaryDirectory()
    unittest.addModuleCleanup(scratch.cleanup)
    return Path(scratch.name)


def signatures(binary: Path, *options: str) -> set[str]:
    """What nm lists, without what a release may change unseen by source code: versions, ABI tags and ref-qualifiers."""
    lines = abi.output("nm", "--dynamic", "--demangle", "--format=just-symbols", *options, binary).splitlines()
    return {re.sub(r"\[abi:\w+\]| &+$", "", line.partition("@")[0]) for line in lines}


def is_within(old: object, new: object) -> bool:
    """Whether JSON has only gained keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        return all(key in new and is_within(value, new[key]) for key, value in old.items())
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(is_within, old, new))
    return old == new


class Released(Case):
    def test_nothing_that_was_released_has_been_edited(self) -> None:
        self.call("env", "-C", RELEASED, "sha256sum", "--check", "--strict", "SHA256SUMS")
        self.assertCountEqual((RELEASED / "SHA256SUMS").read_text().split()[1::2],
                              [str(file.relative_to(RELEASED)) for file in RELEASED.glob("*/*")])

    def test_json_only_gains_keys(self) -> None:
        for name in ("0.1/lights.ptx", "0.1/lights.cubin", "0.2/scene.ptx", "0.2/scene.cubin"):
            with self.subTest(name):
                shutil.copy(RELEASED / name, self.folder)
                now = self.report("inspect", Path(name).name)
                self.assertTrue(is_within(json.loads((RELEASED / f"{name}.json").read_text()), now), now)

    def test_an_old_cache_entry_counts_and_is_evicted(self) -> None:
        for release in ("0.1", "0.2"):
            with self.subTest(release):
                shutil.rmtree(self.cache, ignore_errors=True)
                entry = next((RELEASED / release).glob("*.entry"))
                old = self.write(f"cache/v1/{entry.name}", entry.read_bytes())
                os.utime(old, (0, 0))
                self.assertEqual(self.report("cache")["bytes"], old.stat().st_size)
                self.report("check", KERNELS / "basic.ptx", *TARGET, CULOAD_CACHE_SIZE="8K")
                self.assertFalse(old.exists())


class Programs(Case):
    # What the compiler said of each program that was tried, so that one that fails is not compiled again either.
    compiled: dict[str, str] = {}

    def build(self, name: str) -> Path:
        program = programs_folder() / name.replace("/", "-")
        if name not in self.compiled:
            flags = ["-xc", "-std=c99", *STRICT[1:]] if name.endswith(".c") else STRICT
            compiler = self.start(CXX, *flags, "-O0", "-g1", "-fsanitize=address", RELEASED / name,
                                  "-I", SOURCE / "include", "-isystem", NVCC.parents[1] / "include",
                                  "-L", BUILD / "lib", *PROGRAMS[name], f"-Wl,-rpath,{BUILD / 'lib'}", "-o", program)
            self.compiled[name] = "".join(compiler.communicate())
        self.assertTrue(program.exists(), self.compiled[name])
        return program

    def assert_each_prints(self, line: str, **variables: str) -> None:
        for name in PROGRAMS:
            with self.subTest(name):
                # The programs count on compiling what the cache does not have yet.
                shutil.rmtree(self.cache, ignore_errors=True)
                self.assertIn(line, self.call(self.build(name), (RELEASED / name).parent, ASAN_OPTIONS=ASAN_OPTIONS,
                                              **variables))

    def test_released_programs_build_and_run(self) -> None:
        self.assert_each_prints("host: ok", CUDA_VISIBLE_DEVICES="")

    @needs_gpu
    def test_released_programs_run_on_the_gpu(self) -> None:
        self.assert_each_prints("device: ok")

    def test_released_programs_call_every_function_of_their_release(self) -> None:
        """A list is the `signatures` of that release's library, less what is private or for the library's own use."""
        for name in ("0.1/everything.cpp", "0.2/program.cpp", "0.2/program.c"):
            with self.subTest(name):
                exported = set((RELEASED / f"{name}.functions").read_text().splitlines())
                self.assertEqual(exported - INHERITED - signatures(self.build(name), "--undefined-only"), set())


class BinaryInterface(Case):
    maxDiff = None

    def test_layouts_and_symbols_are_those_recorded_for_the_soname(self) -> None:
        for library in abi.LIBRARIES:
            record = abi.record_of(BUILD / "lib" / library)
            self.assertEqual(record.read_text().splitlines(), abi.describe(BUILD / "lib" / library),
                             "a released soname's interface changed: see Compatibility in docs/development.md")

    def test_a_changed_layout_shows(self) -> None:
        def layouts(members: str) -> list[str]:
            return abi.layouts(f"namespace cuload {{ struct Options {{ {members} }}; }}")

        before = layouts("int a; bool b;")
        self.assertIn("cuload::Options: 4 b bool", before)
        for members in ("int a; bool b, c;", "float a; bool b;", "bool b; int a;"):
            self.assertNotEqual(layouts(members), before)

    def test_the_old_string_abi_and_debug_containers_do_not_build(self) -> None:
        self.write("main.cpp", "#include <cuload/cuload.hpp>\n")
        for flag in ("-D_GLIBCXX_USE_CXX11_ABI=0", "-D_GLIBCXX_DEBUG"):
            self.assertIn("default ABI", self.call(CXX, "-std=c++20", flag, "-fsyntax-only", "-I", SOURCE / "include",
                                                   "main.cpp", status=1))
