"""The manual's code compiles, and its lists and links are whole."""
import re
import shlex
from pathlib import Path

from harness import CXX, NVCC, SOURCE, TOOL, Case, has_gpu

HERE = Path(__file__).parent
PAGES = [SOURCE / "README.md", *sorted(SOURCE.glob("docs/*.md"))]


def blocks(language: str) -> list[tuple[Path, int, str]]:
    found = []
    for page in PAGES:
        text = page.read_text()
        for match in re.finditer(rf"(?ms)^```{language}\n(.*?)^```$", text):
            found.append((page, text.count("\n", 0, match.start(1)) + 1, match[1]))
    assert found, f"the manual has no {language} code"
    return found


class Manual(Case):
    def test_host_code_compiles(self) -> None:
        """A block with main is a program; any other is the body of a function."""
        self.report("embed", HERE / "consumer/scale.cu", "-o", "scale.cuload.hpp")
        fragments = '#include "docs_prelude.hpp"\n'
        for number, (page, line, code) in enumerate(blocks("cpp")):
            code = f'#line {line} "{page}"\n{code}'
            if page.name == "README.md" and "int main(" in code:
                continue  # packages_test.py builds that one with its own device code, and runs it
            if "int main(" in code:
                self.write(f"program{number}.cpp", code)
            else:
                fragments += f"void fragment{number}() {{\n{code}}}\n"
        self.write("fragments.cpp", fragments)
        includes = [self.folder, HERE, HERE / "consumer", SOURCE / "include"]
        includes += self.report("doctor")["toolkit"]["include_paths"]
        self.call(CXX, "-std=c++20", "-fsyntax-only", *(f"-I{each}" for each in includes), *self.folder.glob("*.cpp"))

    def test_device_code_compiles(self) -> None:
        for page, line, code in blocks("cuda"):
            self.write("block.cu", f'#line {line} "{page}"\n{code}')
            self.call(NVCC, "-std=c++17", "-I", SOURCE / "include", "-c", "block.cu")

    def test_the_build_recipes_are_the_ones_that_are_tested(self) -> None:
        for language, file in (("cmake", "CMakeLists.txt"), ("meson", "meson.build")):
            tested = "".join(each.read_text() for each in [*HERE.glob(f"*/{file}"), *SOURCE.glob(f"tools/examples/*/{file}")])
            for _, _, code in blocks(language):
                self.assertIn(code, tested)

    def test_c_code_compiles(self) -> None:
        for page, line, code in blocks("c"):
            self.write("block.c", f'#line {line} "{page}"\n{code}')
            self.call(CXX, "-xc", "-std=c99", "-Wall", "-Werror", "-fsyntax-only", "-I", SOURCE / "include", "block.c")

    def test_every_key_of_the_c_interface_is_listed(self) -> None:
        keys = re.findall(r'(?m)^    \{"([\w-]+)",', (SOURCE / "lib/c/options.cpp").read_text())
        self.assertIn("arch", keys)
        self.assertEqual([key for key in keys if f"`{key}`" not in (SOURCE / "docs/c.md").read_text()], [])

    def test_every_cause_is_explained(self) -> None:
        causes = re.search(r"enum class Cause \{(.*?)\}", (SOURCE / "include/cuload/error.hpp").read_text(), re.S)[1]
        rows = re.findall(r"(?m)^\| `(\w+)` \|", (SOURCE / "docs/errors.md").read_text())
        self.assertCountEqual(rows, re.findall(r"\w+", causes))

    def test_every_flag_is_explained(self) -> None:
        page = (SOURCE / "docs/tool.md").read_text()
        for command in ("inspect", "check", "build", "embed", "extract", "run", "doctor", "cache"):
            flags = re.findall(r"--[a-z][a-z-]+\b", self.call(TOOL, command, "--help"))
            self.assertEqual([flag for flag in flags if flag not in page], [])

    def test_the_tool_s_examples_run(self) -> None:
        self.write("scale.cu", blocks("cuda")[0][2])
        commands = next(code for page, _, code in blocks("sh") if page.name == "tool.md").splitlines()
        for command in commands:
            arguments = shlex.split(command)[1:]
            if arguments[0] != "run":
                self.report(*arguments)
            elif has_gpu():
                self.assertEqual(self.report(*arguments)["arguments"], {"arg1": [2.5, 5, 7.5]})
            else:
                self.assert_refused(arguments, "no_driver")
                self.report("check", arguments[1], "--arch", "sm_90", "--require", arguments[2], "--require", arguments[-1])

    def test_links_lead_somewhere(self) -> None:
        for page in PAGES:
            for target, heading in re.findall(r"\]\((?!http)([\w./-]+)#?([\w-]*)\)", page.read_text()):
                self.assertTrue((page.parent / target).exists(), f"{page}: {target}")
                if heading:
                    self.assertRegex((page.parent / target).read_text().lower(), rf"(?m)^#+ {heading.replace('-', '[ -]')}\??$")
