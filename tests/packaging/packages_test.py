"""The installed library, and a program outside the tree that finds it in each of the three ways."""
import re
import shutil
from pathlib import Path

from harness import BUILD, CXX, NVCC, SOURCE, STRICT, Case, needs_gpu


class Installed(Case):
    def setUp(self) -> None:
        super().setUp()
        self.call("meson", "install", "-C", BUILD, "--no-rebuild", "--quiet", "--destdir", self.folder / "stage")
        # Moved, since the packages must work wherever the prefix ends up.
        self.prefix = next(self.folder.glob("stage/**/bin/cuload")).parents[1].rename(self.folder / "moved")
        self.library = next(self.prefix.rglob("libcuload.so"))
        shutil.copytree(Path(__file__).parent / "consumer", self.folder / "app")
        for name in ("CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"):
            self.environment.pop(name, None)

    def build_with_pkg_config(self, *options: str) -> None:
        # PKG_CONFIG_LIBDIR hides every other package.
        flags = self.call("pkg-config", f"--define-variable=prefix={self.prefix}", "--cflags", "--libs", "cuload",
                          *options, PKG_CONFIG_LIBDIR=str(self.library.parent / "pkgconfig")).split()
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

    def test_meson_subproject_from_a_git_url(self) -> None:
        # A repository of the files as they are now, committed or not.
        repository = self.folder / "repository"
        for name in ("include", "lib", "packaging", "tools"):
            shutil.copytree(SOURCE / name, repository / name)
        for name in ("meson.build", "meson_options.txt"):
            shutil.copy(SOURCE / name, repository)
        git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
            self.call(*git, *step)
        self.write("app/subprojects/cuload.wrap", f"[wrap-git]\nurl = {repository.as_uri()}\nrevision = HEAD\n")
        self.call("meson", "setup", "out", "app", "--buildtype=plain", "--force-fallback-for=cuload")
        self.assert_follows_its_header("ninja", "-C", "out")

    def test_the_headers_compile_under_nvcc(self) -> None:
        self.call(self.prefix / "bin/cuload", "embed", "app/scale.cu", "-o", "app/scale.cuload.hpp")
        self.write("app/both.cu", '#include "main.cpp"\n#include "scale.cu"\n')
        self.assertEqual(self.call(NVCC, "-std=c++20", "-Werror=all-warnings", "-I", self.prefix / "include", "-c",
                                   "app/both.cu"), "")
