"""Test cases that edit a program while it runs."""
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

from harness import NVCC, Word
from installed import Installed


class Live(Installed):
    def setUp(self) -> None:
        super().setUp()
        self.environment["LD_LIBRARY_PATH"] = f".:{self.libraries}:{NVCC.parents[1] / 'lib'}:{self.environment.get('LD_LIBRARY_PATH', '')}"
        self.heard = 0

    def run_live(self, program: str, database: str) -> None:
        with open(self.folder / "errors", "w") as errors:
            self.process = subprocess.Popen([program], cwd=self.folder, env={**self.environment, "CULOAD_LIVE": database}, text=True,
                                            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors)
        self.addCleanup(self.process.__exit__, None, None, None)
        self.addCleanup(self.process.kill)

    def edit(self, name: str, old: str, new: str) -> None:
        text = (self.folder / name).read_text()
        self.assertIn(old, text)
        os.replace(self.write("saving", text.replace(old, new)), self.folder / name)

    def hear(self, phrase: str, count: int = 1, meanwhile=lambda: None) -> str:
        """Waits for the phrase on standard error, and gives all that is new there."""
        deadline = time.monotonic() + 100
        while (said := (self.folder / "errors").read_text()[self.heard:]).count(phrase) < count:
            self.assertTrue(time.monotonic() < deadline and self.process.poll() is None, f"no '{phrase}' in: {said}")
            meanwhile()
            time.sleep(0.01)
        self.heard += len(said)
        return said

    def ask(self, command: str = "") -> str:
        print(command, file=self.process.stdin, flush=True)
        return self.process.stdout.readline()

    def values(self, command: str = "") -> dict[str, int]:
        return {name: int(value) for name, value in (each.split("=") for each in self.ask(command).split())}


class Samples(Live):
    """The programs in the folder `live`."""

    runtime: tuple[Word, ...] = ("-L", NVCC.parents[1] / "lib")

    def setUp(self) -> None:
        super().setUp()
        shutil.copytree(Path(__file__).parent / "live", self.folder, dirs_exist_ok=True)

    def build(self, relocatable: bool = False) -> None:
        commands: dict[str, list[Word]] = {
            "library.cu": ["-Xcompiler", "-fPIC", "--default-stream", "per-thread", "-G", f"-rdc={str(relocatable).lower()}"],
            "ways.cu": ["-I", self.prefix / "include"],
        }
        entries = [{"directory": str(self.folder), "file": file,
                    "arguments": [*map(str, [NVCC, "-std=c++17", "-arch=sm_80", *flags, "-c", file, "-o", f"{file}.o"])]}
                   for file, flags in commands.items()]
        self.write("compile_commands.json", json.dumps(entries))
        for entry in entries:
            self.call(*entry["arguments"])
        link = [NVCC, "-arch=sm_80", *self.runtime]
        objects = ["library.cu.o"]
        if relocatable:
            # nvcc leaves this step out where it does not choose the runtime.
            self.call(NVCC, "-arch=sm_90", "-L", NVCC.parents[1] / "lib", "-Xcompiler", "-fPIC", "-dlink", *objects, "-o", "linked.o")
            objects.append("linked.o")
        self.call(*link, "-shared", *objects, *self.flags("cuload-live"), "-o", "liblibrary.so")
        self.call(*link, "ways.cu.o", "-L.", "-llibrary", *self.flags("cuload-live"), "-o", "ways")

    def save_and_exit(self) -> str:
        """Edits afterwards.cu, checks what is said of the node that stays as it was built, and gives the last output."""
        self.build_alone("afterwards.cu", "-arch=sm_80")
        self.run_live("./app", ".")
        self.ask()
        self.hear("watching")
        self.edit("shared.cuh", "return 1", "return 2")
        self.hear("is reloaded", 1, self.ask)
        output = self.ask() + self.process.communicate(timeout=60)[0]
        self.assertEqual(self.process.returncode, 0)
        said = (self.folder / "errors").read_text()
        self.assertEqual(said.count("by hand runs the built code"), 1)
        return output

    def build_alone(self, file: str, *flags: str) -> None:
        command = [*map(str, [NVCC, "-std=c++17", *flags, file, "-o", "app"])]
        self.write("compile_commands.json", json.dumps([{"file": file, "arguments": command}]))
        self.call(*command, *self.runtime, *self.flags("cuload-live"))
