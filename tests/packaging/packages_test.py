"""The installed library, and a program outside the tree that finds it in each of the three ways."""
import re
import shutil
from pathlib import Path

from harness import CXX, NVCC, SOURCE, STRICT, needs_gpu
from installed import Installed


class Packages(Installed):
    def setUp(self) -> None:
        super().setUp()
        shutil.copytree(Path(__file__).parent / "consumer", self.folder / "app")

    def build_with_pkg_config(self, *options: str) -> None:
        flags = self.flags("cuload", *options)
        self.assertEqual([flag for flag in flags if "cuda" in flag.replace(str(self.prefix), "")], [])
        self.call(self.prefix / "bin/cuload", "embed", "app/scale.cu", "-o", "app/scale.cuload.hpp")
        self.call(CXX, *STRICT, "app/main.cpp", *flags, f"-Wl,-rpath,{self.library.parent}", "-o", "app/app")

    def assert_follows_its_header(self, *build: str) -> None:
        self.call(*build)
        self.assertIn("settings: 8 bytes", self.call("out/app"))
        header = self.folder / "app/settings.h"
        header.write_text(header.read_text().replace("int offset;", "int offset;\n    int added;"))
        self.call(*build)
        self.assertIn("settings: 12 bytes", self.call("out/app"))

    def test_the_library_is_versioned_exports_only_its_api_and_links_no_cuda(self) -> None:
        dynamic = self.call("readelf", "--dynamic", self.library)
        self.assertIn("[libcuload.so.1]", dynamic)
        self.assertNotRegex(dynamic, r"\[lib(cuda|nv)")
        exported = self.call("nm", "--dynamic", "--defined-only", "--demangle", "--just-symbols", self.library)
        self.assertIn("cuload::Module::load(", exported)
        ours = re.compile(r"((typeinfo|typeinfo name|vtable) for )?cuload::|CULOAD_1$")
        self.assertEqual([name for name in exported.splitlines() if not ours.match(name)], [])
        self.assertNotIn("cuload::detail::ptx", exported)

    def test_pkg_config(self) -> None:
        self.build_with_pkg_config()
        self.assertIn("settings: 8 bytes", self.call("app/app", CULOAD_TOOLKIT="none"))

    def test_pkg_config_with_the_static_library(self) -> None:
        self.library.unlink()
        self.library.with_name("libcuload-c.so").unlink()
        self.build_with_pkg_config("--static")
        self.assertNotIn("libcuload", self.call("readelf", "--dynamic", "app/app"))
        self.assertIn("settings: 8 bytes", self.call("app/app", CULOAD_TOOLKIT="none"))

    @needs_gpu
    def test_an_embedded_module_runs_with_the_toolkit_hidden(self) -> None:
        self.build_with_pkg_config()
        self.assertIn("3 5 7 without a toolkit", self.call("app/app", CULOAD_TOOLKIT="none"))

    def test_cmake(self) -> None:
        self.call("cmake", "-S", "app", "-B", "out", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={self.prefix}")
        self.assert_follows_its_header("cmake", "--build", "out")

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

    def repository(self) -> str:
        """The URL of a repository of the files as they are now, committed or not."""
        repository = self.folder / "repository"
        for name in ("include", "lib", "packaging", "tools"):
            shutil.copytree(SOURCE / name, repository / name)
        for name in ("meson.build", "meson_options.txt"):
            shutil.copy(SOURCE / name, repository)
        git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
            self.call(*git, *step)
        return repository.as_uri()

    def test_cmake_fetch_content(self) -> None:
        lists = self.folder / "app/CMakeLists.txt"
        lists.write_text(lists.read_text().replace("find_package(cuload 0.1 REQUIRED)", f"""include(FetchContent)
            FetchContent_Declare(cuload GIT_REPOSITORY {self.repository()} GIT_TAG HEAD SOURCE_SUBDIR packaging)
            FetchContent_MakeAvailable(cuload)"""))
        self.call("cmake", "-S", "app", "-B", "out", "-G", "Ninja", "-DCULOAD_MESON_OPTIONS=--buildtype=plain")
        self.assert_follows_its_header("cmake", "--build", "out")

    def test_meson_subproject_from_a_git_url(self) -> None:
        self.write("app/subprojects/cuload.wrap", f"[wrap-git]\nurl = {self.repository()}\nrevision = HEAD\n")
        self.call("meson", "setup", "out", "app", "--buildtype=plain", "--force-fallback-for=cuload")
        self.assert_follows_its_header("ninja", "-C", "out")

    def test_the_headers_compile_under_nvcc(self) -> None:
        self.call(self.prefix / "bin/cuload", "embed", "app/scale.cu", "-o", "app/scale.cuload.hpp")
        self.write("app/both.cu", '#include "main.cpp"\n#include "scale.cu"\n')
        self.assertEqual(self.call(NVCC, "-std=c++20", "-Werror=all-warnings", "-I", self.prefix / "include", "-c",
                                   "app/both.cu"), "")
