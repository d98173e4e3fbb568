"""The installed library, and a program outside the tree that finds it in each of the three ways."""
import itertools
import re
import shutil
from pathlib import Path

from harness import CXX, KERNELS, NVCC, STRICT, needs_gpu
from installed import Installed, manual


class Packages(Installed):
    def setUp(self) -> None:
        super().setUp()
        shutil.copytree(Path(__file__).parent / "consumer", self.folder / "app")

    def build_with_pkg_config(self, phrase: str) -> None:
        shutil.copytree(self.folder / "app", self.folder, dirs_exist_ok=True, ignore=lambda *_: ["CMakeLists.txt"])
        shutil.rmtree(self.folder / "app")
        self.call("cuload", "embed", "scale.cu", "-o", "scale.cuload.hpp")
        self.call(CXX, *STRICT, "-fsyntax-only", "main.cpp", self.flags("cuload")[0])
        self.follow("docs/shipping.md", phrase)

    def test_the_library_is_versioned_exports_only_its_api_and_needs_only_the_runtimes(self) -> None:
        dynamic = self.call("readelf", "--dynamic", self.library)
        self.assertIn("[libcuload.so.3]", dynamic)
        self.assertEqual(self.needed_by(self.library), set())
        self.assertEqual(self.needed_by(self.prefix / "bin/cuload"), {"libcuload.so.3"})
        exported = self.call("nm", "--dynamic", "--defined-only", "--demangle", "--just-symbols", self.library)
        self.assertIn("cuload::Module::load(", exported)
        ours = re.compile(r"((typeinfo|typeinfo name|vtable) for )?cuload::|CULOAD_3$")
        self.assertEqual([name for name in exported.splitlines() if not ours.match(name)], [])
        self.assertNotIn("cuload::detail::ptx", exported)

    def test_the_static_libraries_define_only_cuload_s_names_and_hide_them(self) -> None:
        for archive in ("libcuload.a", "libcuload-c.a"):
            table = self.call("readelf", "--wide", "--symbols", self.libraries / archive)
            defined = re.findall(r"(?m) (?:GLOBAL|WEAK|UNIQUE) +(\w+) +\d+ (\S+)$", table)
            self.assertGreater(len(defined), 50)
            self.assertEqual([each for each in defined if not re.match(r"HIDDEN (_Z\w{1,3}6cuload|cuload_)", " ".join(each))], [])

    def test_the_application_s_own_zstd_lz4_and_spdlog_are_not_cuload_s(self) -> None:
        self.write("own.cpp", """#include <cstdlib>
            #include <cuload/cuload.hpp>
            extern "C" void ZSTD_decompress() { std::abort(); }
            extern "C" void LZ4_decompress_safe() { std::abort(); }
            namespace spdlog { struct logger { virtual ~logger(); virtual void flush_(); };
                               logger::~logger() { std::abort(); } void logger::flush_() {} }
            int main(int, char** files) {
                while (*++files) if (!cuload::check(*files, {.arch = "sm_80", .driver = cuload::Version{13, 0}}).ok()) return 1;
            }""")
        for package in ("cuload", "cuload-static"):
            self.call(CXX, "-std=c++20", "-rdynamic", "own.cpp", *self.flags(package), f"-Wl,-rpath,{self.libraries}", "-o", "own")
            self.assertIn("[cuload] [debug]", self.call("./own", KERNELS / "basic_zstd.fatbin", KERNELS / "basic_lz4.fatbin", CULOAD_LOG="debug"))

    def test_the_notices_of_what_is_built_in_are_installed(self) -> None:
        for name in ("spdlog", "fmt", "zstd", "lz4", "xxhash", "utfcpp", "nlohmann-json", "cli11", "libarchive", "zlib",
                     "bzip2", "nettle"):
            self.assertIn("Copyright", (self.prefix / f"share/doc/cuload/notices/{name}.txt").read_text())

    def first_program(self) -> None:
        self.write("scale.cu", manual("README.md", "cuda", "// scale.cu"))
        self.write("main.cpp", manual("README.md", "cpp", "// main.cpp"))
        shutil.rmtree(self.folder / "app")
        self.follow("README.md", "cuload embed")

    def test_the_first_program_of_the_manual_builds_and_starts(self) -> None:
        self.first_program()
        self.assertIn("driver", self.call("./app", status=1, CUDA_VISIBLE_DEVICES=""))
        functions = self.call("nm", "--demangle", "app")
        self.assertIn("cuload::Module::load(cuload::Image", functions)
        self.assertNotRegex(functions, "compile_source|run_nvcc|Rebuilder")
        self.call("strip", "app")
        self.assertLess((self.folder / "app").stat().st_size, 3_200_000)

    def test_any_two_packages_can_be_named_together(self) -> None:
        names = [each.stem for each in self.prefix.rglob("*.pc")]
        self.assertGreater(len(names), 4)
        for pair in itertools.permutations(names, 2):
            if pair[0].removesuffix("-static") == pair[1].removesuffix("-static"):
                continue
            flags = self.flags(" ".join(pair))
            for before, flag in itertools.pairwise(flags):
                self.assertEqual(before == "-Xlinker", flag.startswith(("@", "--")), f"{pair}: {flags}")

    @needs_gpu
    def test_the_first_program_of_the_manual_prints_what_it_says(self) -> None:
        self.first_program()
        self.assertEqual("$ ./app\n" + self.call("./app", CULOAD_TOOLKIT="none"), manual("README.md", "text", "$ ./app"))

    def test_pkg_config(self) -> None:
        self.build_with_pkg_config("--libs cuload)")
        self.assertIn("settings: 8 bytes", self.call("./app", CULOAD_TOOLKIT="none"))

    def test_pkg_config_with_the_static_library(self) -> None:
        self.build_with_pkg_config("--libs cuload-static)")
        self.call(CXX, "-std=c++20", "main.cpp", "-Wl,-Bstatic", *self.flags("cuload", "--static"), "-Wl,-Bdynamic", "-o", "other")
        for program in ("./app", "./other"):
            self.assertEqual(self.needed_by(program), set())
            self.assertIn("settings: 8 bytes", self.call(program, CULOAD_TOOLKIT="none"))

    @needs_gpu
    def test_an_embedded_module_runs_with_the_toolkit_hidden(self) -> None:
        self.build_with_pkg_config("--libs cuload-static)")
        self.assertIn("3 5 7 without a toolkit", self.call("./app", CULOAD_TOOLKIT="none"))

    def test_cmake(self) -> None:
        self.call("cmake", "-S", "app", "-B", "out", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={self.prefix}")
        self.assert_follows_its_header("cmake", "--build", "out")
        self.assertEqual(self.needed_by("out/app"), {"libcuload.so.3"})

    def test_cmake_and_meson_with_the_static_library(self) -> None:
        self.call("cmake", "-S", "app", "-B", "by-cmake", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={self.prefix}", "-Dcuload_STATIC=ON")
        recipe = self.folder / "app/meson.build"
        recipe.write_text(recipe.read_text().replace("fallback: 'cuload'", "fallback: 'cuload', static: true"))
        self.call("meson", "setup", "by-meson", "app")
        for folder in ("by-cmake", "by-meson"):
            self.call("ninja", "-C", folder)
            self.assertEqual(self.needed_by(f"{folder}/app"), set())
            self.assertIn("settings: 8 bytes", self.call(f"{folder}/app"))

    def test_cmake_embeds_with_options_in_folders_with_odd_names(self) -> None:
        for name, generator in (("label=linux", "Unix Makefiles"), ("a%2Fb", "Ninja"), ("it's", "Unix Makefiles")):
            self.write(f"{name}/taps.h", "#define TAPS 3\n")
            self.write(f"{name}/wave.cu", '#include "taps.h"\n__global__ void wave(float* x) { *x = sinf(*x) * TAPS; }')
            self.write(f"{name}/host.c", "int unused;")
            self.write(f"{name}/CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(wave C)\nfind_package(cuload REQUIRED)\n"
                                                 "add_library(wave host.c)\ncuload_embed(wave wave.cu OPTIONS --use_fast_math)")
            self.call("cmake", "-S", name, "-B", f"{name}/out", "-G", generator, f"-DCMAKE_PREFIX_PATH={self.prefix}")
            build = ["cmake", "--build", f"{name}/out"]
            self.call(*build)
            self.assertIn("sin.approx", (self.folder / name / "out/cuload/wave/wave.cuload.hpp").read_text())
            self.assertNotIn("Embedding", self.call(*build))
            self.write(f"{name}/taps.h", "#define TAPS 4\n")
            self.assertIn("Embedding", self.call(*build))

    def test_cmake_embeds_its_own_ptx_two_files_of_one_stem_and_several_architectures(self) -> None:
        for folder in ("audio", "video"):
            self.write(f"two/{folder}/filter.cu", f"__device__ int {folder}_only;")
        self.write("two/own.cu", "__global__ void own_kernel() {}")
        self.write("two/main.cpp", '#include "filter.cuload.hpp"\n#include "own.cuload.hpp"\n#include "video_filter.cuload.hpp"\n'
                                   "static_assert(filter::audio_only.symbol && video_filter::video_only.symbol && own::own_kernel.symbol);\n"
                                   "int main() { return cuload::Image{video_filter::image}.entries().size() == 2 ? 0 : 1; }")
        self.write("two/CMakeLists.txt", """cmake_minimum_required(VERSION 3.18)
            set(CMAKE_CUDA_ARCHITECTURES 75)
            project(two CXX CUDA)
            find_package(cuload 0.0...<0.1 QUIET)
            if(cuload_FOUND)
              message(FATAL_ERROR "a range's upper end was ignored")
            endif()
            find_package(cuload 0.1...<99 REQUIRED)
            add_library(ptx OBJECT own.cu)
            set_target_properties(ptx PROPERTIES CUDA_PTX_COMPILATION ON)
            add_executable(two main.cpp)
            target_link_libraries(two PRIVATE cuload::cuload)
            cuload_embed(two $<TARGET_OBJECTS:ptx>)
            cuload_embed(two audio/filter.cu)
            cuload_embed(two video/filter.cu CUBIN ARCH sm_80 sm_90)""")
        self.call("cmake", "-S", "two", "-B", "out", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={self.prefix}",
                  f"-DCMAKE_CUDA_COMPILER={NVCC}", f"-DCMAKE_CUDA_FLAGS=-L{NVCC.parents[1] / 'lib'}")
        self.call("ninja", "-C", "out")
        self.call("out/two")
        self.assertIn("no work to do", self.call("ninja", "-C", "out"))

    def test_the_headers_compile_under_nvcc(self) -> None:
        self.call(self.prefix / "bin/cuload", "embed", "app/scale.cu", "-o", "app/scale.cuload.hpp")
        self.write("app/both.cu", '#include "main.cpp"\n#include "scale.cu"\n')
        self.assertEqual(self.call(NVCC, "-std=c++20", "-Werror=all-warnings", "-I", self.prefix / "include", "-c",
                                   "app/both.cu"), "")
