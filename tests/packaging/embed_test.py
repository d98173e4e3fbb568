"""The header that `cuload embed` writes, and the mistakes that a compiler refuses with or without it."""
import os
import shutil
import string
import time

from harness import BUILD, CXX, KERNELS, SOURCE, STRICT, TOOL, Case, ptx_module

COMPILE = [CXX, *STRICT, "-I", SOURCE / "include", "-I", "."]
LINK = ["-L", BUILD / "lib", "-lcuload", f"-Wl,-rpath,{BUILD / 'lib'}"]

# A statement, and what the compiler must say of it.
MISTAKES = {
    "module.global<float[4]>(basic::gian);": "gian",
    "module.global<float[5]>(basic::gain);": "the host type's size differs from the variable's",
    "module.global<Triple[]>(basic::gain);": "not a whole number of these elements",
    "module.global<int>(basic::bias);": "the variable disagree on float against integer",
    "module.kernel<void(float*, int)>(basic::run);": "the number of parameters differs",
    "module.kernel<void(int)>(basic::run);": "a parameter's size differs",
    "module.kernel<void(double)>(basic::run);": "the kernel disagree on float against integer",
    'module.global<std::string>("gain");': "only trivially copyable types",
    'module.kernel<void(std::string)>("run");': "parameters must be trivially copyable",
    'module.kernel<void(int&)>("run");': "cannot take a reference",
    'module.kernel<int(int)>("run");': "a kernel's signature is written void(Params...)",
    'module.kernel<void(int)>("run")({}, std::size_t{n});': "Argument",
    'module.kernel<void(float)>("run")({}, double(n));': "Argument",
    'module.global<float[4]>("gain").write(std::vector<double>(n));': "write",
}
RIGHT = """module.global<float[4]>(basic::gain); module.global<float[]>(basic::gain); module.global<float>(basic::bias);
module.kernel<void(float*)>(basic::run); module.kernel<void(std::size_t)>("run")({}, n);"""


class Embed(Case):
    def compile_statement(self, statement: str, status: int) -> str:
        self.write("use.cpp", '#include <cuload/cuload.hpp>\n#include "basic.hpp"\nstruct Triple { char c[3]; };\n'
                              f"void use(const cuload::Module& module, [[maybe_unused]] std::size_t n) {{ {statement} }}")
        return self.call(*COMPILE, "-fsyntax-only", "use.cpp", status=status, LC_ALL="C")

    def test_each_mistake_fails_to_compile_and_says_why(self) -> None:
        self.report("embed", KERNELS / "basic.ptx", "-o", "basic.hpp")
        self.assertEqual(self.compile_statement(RIGHT, 0), "")
        for statement, phrase in MISTAKES.items():
            with self.subTest(statement):
                self.assertIn(phrase, self.compile_statement(statement, 1))

    def test_every_byte_of_an_image_survives(self) -> None:
        self.report("embed", KERNELS / "basic_zstd.fatbin", "-o", "packed.hpp", "--namespace", "my::packed")
        self.write("main.cpp", '#include <cstdio>\n#include <cuload/cuload.hpp>\n#include "packed.hpp"\n'
                               "int main() { const cuload::Image image = my::packed::image;\n"
                               'for (std::byte each : image.bytes()) std::printf("%02x", unsigned(each)); }')
        self.call(*COMPILE, "main.cpp", *LINK, "-o", "main")
        self.assertEqual(bytes.fromhex(self.call("./main")), (KERNELS / "basic_zstd.fatbin").read_bytes())

    def test_the_header_is_the_same_wherever_it_is_made(self) -> None:
        for place in ("here", "somewhere/else"):
            (self.folder / place).mkdir(parents=True)
            source = shutil.copy(KERNELS / "variables.cu", self.folder / place)
            self.report("embed", source, "-o", f"{place}/out.hpp", CULOAD_CACHE="0")
        self.assertEqual((self.folder / "here/out.hpp").read_text(), (self.folder / "somewhere/else/out.hpp").read_text())

    def test_names_neither_collide_nor_become_code(self) -> None:
        names = ["class", "image", "image_data", "a$b", "a_b", "_ZN1a1bE", "NULL", "errno", "linux", "cuload", "__x"]
        self.write("3d-model.ptx", ptx_module("".join(f".global .u32 {name};" for name in names)))
        self.write('"; int x.cubin', (KERNELS / "basic.cubin").read_bytes().replace(b"launches", b'"};??/*\\'))
        self.report("embed", "3d-model.ptx", "-o", "one.hpp")
        self.report("embed", '"; int x.cubin', "-o", "two.hpp")
        self.report("embed", KERNELS / "names.ptx", "-o", "three.hpp")
        self.assertEqual((self.folder / "one.hpp").read_text().count("VariableName"), len(names))
        self.write("use.cpp", '#include <cerrno>\n#include "one.hpp"\n#include "two.hpp"\n#include "three.hpp"\n'
                              "static_assert(names::cfg_gain.symbol[0] == '_');")
        self.call(*COMPILE, "-std=gnu++20", "-fsyntax-only", "use.cpp")
        self.assert_refused(["embed", "3d-model.ptx", "-o", "x.hpp", "--namespace", "a{}"], "invalid_argument", "a{}")

    def test_a_default_namespace_never_clashes_with_the_c_library(self) -> None:
        for stem in ("random", "log", "tm"):
            self.report("embed", self.write(f"{stem}.ptx", ptx_module()), "-o", f"{stem}.hpp")
        self.write("use.cpp", '#include "log.hpp"\n#include <cmath>\n#include <cstdlib>\n#include <ctime>\n#include "random.hpp"\n'
                              '#include "tm.hpp"\nstatic_assert(log::run.symbol[0] == random::run.symbol[0] && tm_::image.size > 0);\n'
                              "double use() { return log(static_cast<double>(random())); }")
        self.call(*COMPILE, "-fsyntax-only", "use.cpp")

    def test_a_name_that_an_earlier_release_left_mangled_stays(self) -> None:
        self.report("embed", self.write("new.ptx", ptx_module(".entry _Z3putITnDaLi3EEvv() { ret; }")), "-o", "new.hpp")
        self.assertRegex((self.folder / "new.hpp").read_text(), r"(?s) put_3\{.* Z3putITnDaLi3EEvv\{")


class Depfile(Case):
    def test_make_and_ninja_read_back_every_path_that_is_not_refused(self) -> None:
        self.write("main.cu", "#include <config.h>\n__global__ void run() {}\n")
        self.write("Makefile", "main.hpp: main.cu\n\t@true\n-include main.d\n")
        self.write("build.ninja", "rule embed\n  command = touch main.hpp\n  depfile = main.d\n"
                                  "build main.hpp: embed main.cu\n")
        self.call("ninja")
        accepted = ""
        for character in string.punctuation.replace("/", "") + " \té":
            header = self.write(f"a{character}b/config.h", "")
            command = [TOOL, "embed", "main.cu", "-I", header.parent, "-o", "main.hpp", "--depfile", "main.d"]
            process = self.start(*command)
            if "cannot be written in a depfile" in process.communicate()[1]:
                continue
            accepted += character
            with self.subTest(character):
                for file in (header, self.folder / "main.cu"):
                    os.utime(file, (1000, 1000))
                self.call("make", "-q")
                self.assertIn("no work", self.call("ninja", "-n"))
                os.utime(header, (time.time() + 60,) * 2)
                self.call("make", "-q", status=1)
                self.assertNotIn("no work", self.call("ninja", "-n"))
        self.assertLessEqual(set(" #$:(),+@é"), set(accepted))
