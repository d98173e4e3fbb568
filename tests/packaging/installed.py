"""A test case with the library installed in a folder of its own."""
import re

from harness import BUILD, SOURCE, Case


def manual(page: str, language: str, phrase: str) -> str:
    """The one block of code on a page that has this phrase."""
    blocks = re.findall(rf"(?ms)^```{language}\n(.*?)^```$", (SOURCE / page).read_text())
    [block] = [each for each in blocks if phrase in each]
    return block


class Installed(Case):
    def setUp(self) -> None:
        super().setUp()
        self.call("meson", "install", "-C", BUILD, "--no-rebuild", "--quiet", "--destdir", self.folder / "stage")
        # Moved, since the packages must work wherever the prefix ends up.
        self.prefix = next(self.folder.glob("stage/**/bin/cuload")).parents[1].rename(self.folder / "moved")
        self.libraries = next(self.prefix.rglob("libcuload-program.a")).parent
        self.library = self.libraries / "libcuload.so"
        for name in ("CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "PKG_CONFIG_PATH"):
            self.environment.pop(name, None)
        # This hides every other package.
        self.environment["PKG_CONFIG_LIBDIR"] = str(self.libraries / "pkgconfig")
        self.environment["PATH"] = f"{self.prefix / 'bin'}:{self.environment['PATH']}"

    def flags(self, package: str, *options: str) -> list[str]:
        return self.call("pkg-config", "--cflags", "--libs", package, *options).split()

    def follow(self, page: str, phrase: str, **variables: str) -> str:
        """Runs a block of the manual's commands, just as it is written."""
        return self.call("sh", "-ec", manual(page, "sh", phrase), **variables)

    def needed_by(self, binary: object) -> set[str]:
        """The shared libraries that it needs, beyond the C and C++ runtimes."""
        names = re.findall(r"NEEDED.*\[(.*)\]", self.call("readelf", "--dynamic", str(binary)))
        return {name for name in names if not re.match(r"(lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so|ld-linux)", name)}

    def assert_follows_its_header(self, *build: str) -> None:
        self.call(*build)
        self.assertIn("settings: 8 bytes", self.call("out/app"))
        header = self.folder / "app/settings.h"
        header.write_text(header.read_text().replace("int offset;", "int offset;\n    int added;"))
        self.call(*build)
        self.assertIn("settings: 12 bytes", self.call("out/app"))
