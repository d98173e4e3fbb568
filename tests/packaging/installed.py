"""A test case with the library installed in a folder of its own."""
from harness import BUILD, Case


class Installed(Case):
    def setUp(self) -> None:
        super().setUp()
        self.call("meson", "install", "-C", BUILD, "--no-rebuild", "--quiet", "--destdir", self.folder / "stage")
        # Moved, since the packages must work wherever the prefix ends up.
        self.prefix = next(self.folder.glob("stage/**/bin/cuload")).parents[1].rename(self.folder / "moved")
        self.library = next(self.prefix.rglob("libcuload.so"))
        for name in ("CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"):
            self.environment.pop(name, None)

    def flags(self, package: str, *options: str) -> list[str]:
        # PKG_CONFIG_LIBDIR hides every other package.
        return self.call("pkg-config", f"--define-variable=prefix={self.prefix}", "--cflags", "--libs", package, *options,
                         PKG_CONFIG_LIBDIR=str(self.library.parent / "pkgconfig")).split()
