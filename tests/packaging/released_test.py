"""What users hold from earlier releases keeps working, and the binary interface changes only with the soname."""

import gzip
import json
import os
import shutil
from pathlib import Path

import abi
from harness import BUILD, CXX, KERNELS, NVCC, SOURCE, STRICT, TARGET, Case, needs_gpu

RELEASED = SOURCE / "tests/released"
# The driver maps memory where the sanitizer would keep a gap, and neither it nor the compilers free everything.
ASAN_OPTIONS = "protect_shadow_gap=0:detect_leaks=0"


def is_within(old: object, new: object) -> bool:
    """Whether JSON has only gained keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        return all(key in new and is_within(value, new[key]) for key, value in old.items())
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(is_within, old, new))
    return old == new


class Released(Case):
    def test_nothing_that_users_have_stored_has_been_edited(self) -> None:
        self.call("env", "-C", RELEASED, "sha256sum", "--check", "--strict", "SHA256SUMS")
        self.assertCountEqual((RELEASED / "SHA256SUMS").read_text().split()[1::2],
                              [str(file.relative_to(RELEASED)) for file in RELEASED.glob("*/*") if file.name != "program.cpp"])

    def test_json_only_gains_keys(self) -> None:
        for name in ("0.1/lights.ptx", "0.1/lights.cubin", "0.2/scene.ptx", "0.2/scene.cubin", "0.3/rig.ptx", "0.3/rig.cubin"):
            with self.subTest(name):
                shutil.copy(RELEASED / name, self.folder)
                now = self.report("inspect", Path(name).name)
                self.assertTrue(is_within(json.loads((RELEASED / f"{name}.json").read_text()), now), now)

    def test_an_old_cache_entry_counts_and_is_evicted(self) -> None:
        for release in ("0.1", "0.2", "0.3"):
            with self.subTest(release):
                shutil.rmtree(self.cache, ignore_errors=True)
                entry = next((RELEASED / release).glob("*.entry"))
                old = self.write(f"cache/v1/{entry.name}", entry.read_bytes())
                os.utime(old, (0, 0))
                self.assertEqual(self.report("cache")["bytes"], old.stat().st_size)
                self.report("check", KERNELS / "basic.ptx", *TARGET, CULOAD_CACHE_SIZE="8K")
                self.assertFalse(old.exists())


class Program(Case):
    def output(self, **variables: str) -> str:
        self.write("large.cuload.hpp", gzip.decompress((RELEASED / "0.3/large.cuload.hpp.gz").read_bytes()))
        self.call(CXX, *STRICT, "-O0", "-g1", "-fsanitize=address", RELEASED / "0.3/program.cpp", "-I.", "-I", SOURCE / "include",
                  "-isystem", NVCC.parents[1] / "include", "-L", BUILD / "lib", "-lcuload", f"-Wl,-rpath,{BUILD / 'lib'}", "-o", "program")
        return self.call("./program", RELEASED, ASAN_OPTIONS=ASAN_OPTIONS, **variables)

    def test_a_program_from_the_last_manual_builds_and_opens_what_was_stored(self) -> None:
        self.assertIn("host: ok", self.output(CUDA_VISIBLE_DEVICES=""))

    @needs_gpu
    def test_it_runs_on_the_gpu(self) -> None:
        self.assertIn("device: ok", self.output())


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
