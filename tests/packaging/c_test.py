"""The C interface, from outside the tree."""
import re

from harness import CXX, KERNELS, SOURCE
from installed import Installed

WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
DIAGNOSE = r"""#include <cuload/cuload.h>
#include <stdio.h>
int main(int argc, char** argv) {
    cuload_error* error = NULL;
    cuload_launch launch = CULOAD_LAUNCH_INIT;
    cuload_symbol symbol = CULOAD_SYMBOL_INIT;
    cuload_options* options = cuload_options_new();
    cuload_options_set(options, "arch", "sm_80", &error);
    if (!cuload_check(argv[argc - 1], options, &error)) printf("%s: %s\n", cuload_error_cause(error), cuload_error_what(error));
    cuload_error_free(error);
    cuload_options_free(options);
    return launch.struct_size == sizeof launch && symbol.struct_size == sizeof symbol ? 0 : 1;
}
"""


class FromC(Installed):
    def build(self, *compiler: str, package: str = "cuload-c") -> None:
        self.write("main.c", DIAGNOSE)
        self.call(*compiler, *WARNINGS, "main.c", *self.flags(package), f"-Wl,-rpath,{self.library.parent}", "-o", "app")

    def assert_diagnoses(self) -> None:
        said = self.call("./app", KERNELS / "basic.cubin", CUDA_VISIBLE_DEVICES="", CULOAD_TOOLKIT="none")
        self.assertRegex(said, r"^wrong_architecture: .*sm_80")

    def test_c99_gets_a_diagnosis_without_a_driver(self) -> None:
        for package in ("cuload-c", "cuload-c-static"):
            self.build("cc", "-std=c99", package=package)
            self.assert_diagnoses()

    def test_cxx17_without_exceptions(self) -> None:
        self.build(CXX, "-std=c++17", "-fno-exceptions", "-fno-rtti", "-xc++")
        self.assert_diagnoses()

    def test_cxx17_gets_one_message_from_the_cxx_headers(self) -> None:
        self.write("main.cpp", "#include <cuload/cuload.hpp>\n")
        said = self.call(CXX, "-std=c++17", "-fsyntax-only", "main.cpp", *self.flags("cuload")[:1], status=1)
        self.assertEqual(said.count("error:"), 1)
        self.assertIn("cuload needs C++20", said)

    def test_a_binary_outlives_the_cxx_soname(self) -> None:
        self.build("cc", "-std=c99")
        self.assertEqual(re.findall(r"\[(libcuload.*?)\]", self.call("readelf", "--dynamic", "app")), ["libcuload-c.so.1"])
        # As a later release would leave them: the C++ library under another name, and the C library asking for that.
        for name, later in (("libcuload.so.3", "libcuload.so.9"), ("libcuload-c.so.1", "libcuload-c.so.1")):
            old = self.library.parent / name
            old.rename(old.with_name(later)).write_bytes(old.with_name(later).read_bytes().replace(b"libcuload.so.3\0", b"libcuload.so.9\0"))
        self.assert_diagnoses()

    def test_the_library_exports_just_what_the_header_declares(self) -> None:
        header = re.sub(r"(?s)/\*.*?\*/", "", (SOURCE / "include/cuload/cuload.h").read_text())
        exported = self.call("nm", "--dynamic", "--defined-only", "--just-symbols", self.library.with_name("libcuload-c.so"))
        self.assertEqual({name.split("@")[0] for name in exported.split()} - {"CULOAD_C_1", "CULOAD_C_2", "CULOAD_C_3"}, set(re.findall(r"(cuload_\w*[a-z])\(", header)))
