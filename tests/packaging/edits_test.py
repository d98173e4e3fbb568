"""Seeded edits to generated programs, under both reloaders. Each gives what a fresh build does, or is refused if it must be."""
import json
import math
import os
import select
import struct
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from edited_programs import LIVE, LIVE_EDITS, PLUGIN, PLUGIN_EDITS, STATE, WORDS, Edit, Plan, Program, Seed, plans
from editing import Live
from harness import CXX, NVCC, TOOL, Word, needs_gpu

LIVE_SEEDS = [Seed(1, (), ("virtuals",)), Seed(2, ("-rdc=true",), ()), Seed(3, (), ("virtuals",)),
              Seed(4, ("-G",), ()), Seed(5, (), ()), Seed(6, ("-rdc=true",), ("virtuals",))]
# NVRTC does not tell the type of a function's static struct.
PLUGIN_SEEDS = [Seed(1, ("plain",), ("virtuals", "statics")), Seed(2, ("on_demand",), ("virtuals", "statics")), Seed(3, ("on_demand",), ("statics",)),
                Seed(4, ("on_demand_source",), ("statics",)), Seed(5, ("nvrtc",), ("virtuals",)), Seed(6, ("ptx",), ("virtuals", "statics"))]
RUNTIME = ("-L", NVCC.parents[1] / "lib")
PATIENCE = 40  # seconds

Results = dict[str, str]


def save(folder: Path, program: Program) -> None:
    for name, text in program.files().items():
        if not (folder / name).exists() or (folder / name).read_text() != text:
            (folder / "saving").write_text(text)
            os.replace(folder / "saving", folder / name)


def are_finite(bits: bytes) -> bool:
    return all(math.isfinite(number) for number, in struct.iter_unpack(">f", bits))


class Child:
    """A process that answers each line with a line."""

    def __init__(self, command: list[Word], folder: Path, environment: dict[str, str]) -> None:
        descriptor, name = tempfile.mkstemp(dir=folder.parent)
        self.log, self.heard = Path(name), 0
        self.process = subprocess.Popen(command, cwd=folder, env=environment, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=descriptor)
        os.close(descriptor)
        assert self.process.stdin and self.process.stdout
        self.input, self.output = self.process.stdin, self.process.stdout

    def close(self) -> None:
        with self.process:
            self.process.kill()

    def said(self) -> str:
        """What is new on standard error since `forget`."""
        return self.log.read_text()[self.heard:]

    def forget(self) -> None:
        self.heard += len(self.said())

    def tell(self, line: str) -> None:
        os.write(self.input.fileno(), f"{line}\n".encode())

    def answer(self) -> str:
        line = self.output.readline() if select.select([self.output], [], [], PATIENCE)[0] else ""
        assert line.endswith("\n"), f"no answer from {self.process.args!r}, whose status is {self.process.poll()}: {self.said()}"
        return line

    def ask(self, line: str = "") -> str:
        self.tell(line)
        return self.answer()


class Trial:
    """One seed. It notes what is wrong and goes on, so that one run shows every mismatch."""

    def __init__(self, case: "Edits", plan: Plan) -> None:
        self.case, self.plan = case, plan
        self.folder = Path(tempfile.mkdtemp(dir=case.folder))
        self.edit = Edit("the start", {})
        self.problems: list[str] = []
        self.outcomes: list[tuple[str, bool]] = []  # the kind, and whether it was applied

    def call(self, folder: Path, *command: Word) -> str:
        done = subprocess.run(command, cwd=folder, env=self.case.environment, input="\n", text=True, capture_output=True, timeout=10 * PATIENCE)
        assert done.returncode == 0, f"{command} failed: {done.stdout}{done.stderr}"
        return done.stdout

    def expect(self, condition: bool, problem: str, said: str = "") -> None:
        if not condition:
            self.problems.append(f"{self.plan.seed}, {self.edit.kind} {self.edit.slots}: {problem}\n    cuload said: {said.strip()}")

    def expect_same(self, seen: Results, due: Results, when: str, said: str = "") -> None:
        wrong = [f"{name} is {seen[name]}, not {due[name]}" for name in due if seen[name] != due[name]]
        self.expect(not wrong, f"{when}, {'; '.join(wrong)}", said)

    def expect_outcome(self, applied: bool, said: str, either: bool = False) -> None:
        self.outcomes.append((self.edit.kind, applied))
        self.expect(either or applied != self.edit.refused, "it was applied" if applied else "it was refused", said)
        self.expect(applied or self.edit.name in said, f"the refusal does not name {self.edit.name}", said)

    def run(self) -> None:
        raise NotImplementedError

    def attempt(self) -> None:
        try:
            self.run()
        except (AssertionError, OSError, subprocess.TimeoutExpired) as error:
            self.expect(False, f"the seed stops here: {error}")


class LiveTrial(Trial):
    """The fresh builds run ahead of the saves, on the guess that each save goes as it should."""

    def __init__(self, case: "Edits", plan: Plan) -> None:
        super().__init__(case, plan)
        self.rounds = 0
        self.builds: dict[object, Future[Results]] = {}
        self.builders = ThreadPoolExecutor(2)
        case.addCleanup(self.builders.shutdown, cancel_futures=True)

    def compile(self, folder: Path, program: Program) -> None:
        save(folder, program)
        compilers = {"app.cu": [str(NVCC), f"-arch={self.case.arch}", "--extended-lambda", *self.plan.seed.options], "main.cpp": [CXX]}
        entries = [{"directory": str(folder), "file": file, "arguments": [*compiler, "-std=c++17", "-c", file, "-o", f"{file}.o"]}
                   for file, compiler in compilers.items()]
        (folder / "compile_commands.json").write_text(json.dumps(entries))
        for entry in entries:
            self.call(folder, *entry["arguments"])

    def link(self, folder: Path, *flags: str) -> None:
        self.call(folder, NVCC, f"-arch={self.case.arch}", *self.plan.seed.options, *RUNTIME, "app.cu.o", "main.cpp.o", *flags, "-o", "app")

    def build_afresh(self, program: Program, runs: bool) -> Results:
        folder = Path(tempfile.mkdtemp(dir=self.case.folder))
        self.compile(folder, program)
        if not runs:
            return {}
        self.link(folder)
        results = dict(each.split("=") for each in self.call(folder, "./app").split())
        assert results.pop("rounds") == "1" and are_finite(bytes.fromhex(results["real"])), f"a fresh build gives {results}"
        return results

    def fresh(self, program: Program, runs: bool = True) -> Future[Results]:
        """An edit that must be refused is only compiled, to show that no error in it is the reason."""
        key = (*program.files().values(), runs)
        if key not in self.builds:
            self.builds[key] = self.builders.submit(self.build_afresh, program, runs)
        return self.builds[key]

    def may_go_either_way(self, edit: Edit) -> bool:
        return edit.kind == "virtual body" and bool(self.plan.seed.options)

    def round(self) -> Results:
        self.rounds += 1
        return dict(each.split("=") for each in self.app.ask().split())

    def hear(self, *phrases: str) -> tuple[Results, str]:
        """Runs rounds until cuload says one of these. Gives the results of the next, and all that was said."""
        deadline = time.monotonic() + PATIENCE
        while not any(phrase in self.app.said() for phrase in phrases):
            assert time.monotonic() < deadline, f"none of {phrases} in: {self.app.said()}"
            self.round()
            time.sleep(0.03)
        results, said = self.round(), self.app.said()
        counted = int(results.pop("rounds"))
        self.expect(counted == self.rounds, f"the kernels counted {counted} of {self.rounds} rounds", said)
        self.rounds = counted
        return results, said

    def submit(self, program: Program) -> tuple[Results, str]:
        self.app.forget()
        save(self.folder, program)
        return self.hear("is reloaded", "not reloaded")

    def try_edit(self, program: Program, edit: Edit) -> Program:
        """Gives the program that runs afterwards."""
        edited, either = program.after(edit), self.may_go_either_way(edit)
        seen, said = self.submit(edited)
        before, due = self.fresh(program).result(), self.fresh(edited, not edit.refused).result()
        applied = "is reloaded" in said
        self.expect_outcome(applied, said, either)
        self.expect(not applied or "warning" not in said, "there is a warning", said)
        self.expect(due != before, "the edit does not change a fresh build's results")
        self.expect_same(seen, due if applied else before, "after the save", said)
        if applied and not edit.refused and not either:
            return edited
        seen, said = self.submit(program)
        self.expect("is reloaded" in said and "warning" not in said, "undoing it is not simply applied", said)
        self.expect_same(seen, before, "after undoing it", said)
        return program

    def run(self) -> None:
        program = ahead = self.plan.program
        self.fresh(program)
        for edit in self.plan.edits:
            self.fresh(ahead.after(edit), not edit.refused)
            ahead = ahead if edit.refused or self.may_go_either_way(edit) else ahead.after(edit)
        self.compile(self.folder, program)
        self.link(self.folder, *self.case.flags("cuload-live"))
        with closing(Child(["./app"], self.folder, {**self.case.environment, "CULOAD_LIVE": "."})) as self.app:
            seen, said = self.hear("watching", "cannot be edited", "nothing is watched")
            assert "watching" in said, said
            self.expect_same(seen, self.fresh(program).result(), "before any save", said)
            for self.edit in self.plan.edits:
                program = self.try_edit(program, self.edit)


class PluginTrial(Trial):
    """The judge loads each edit afresh, and is given the state of its own last module, less what the edit resets."""

    def round(self, host: Child, number: int) -> Results:
        return dict(zip(WORDS, host.ask(f"round {number}").split(), strict=False))

    def build(self) -> str:
        """Gives the file that the plugin loads."""
        if self.plan.seed.options != ("ptx",):
            return "effect.cu"
        self.call(self.folder, TOOL, "build", "effect.cu", "--arch", self.case.arch.replace("sm", "compute"), "-o", "effect.ptx")
        return "effect.ptx"

    def load(self, state: Results, resets: str = "") -> None:
        """A word of 0 leaves the initial value, as it does for a member that is new."""
        self.judge.tell("load " + " ".join(state.get(word, "0") if word in STATE and word != resets else "0" for word in WORDS))

    def try_edit(self, program: Program, state: Results, number: int) -> tuple[Program, Results]:
        """Gives the program that runs afterwards, and its state."""
        edit = self.edit
        due = unedited = self.round(self.judge, number)
        save(self.folder, program.after(edit))
        if not edit.refused:
            self.load(state, edit.resets)
        self.build()
        said = self.plugin.ask("reload")
        assert not said.startswith("compile_failed"), said
        applied = said.startswith("applied")
        self.expect_outcome(applied, said)
        if not edit.refused:
            self.judge.answer()
            due = self.round(self.judge, number)
            self.expect(due != unedited, "the edit does not change a fresh module's results", said)
            program = program.after(edit) if applied else program
        self.expect(are_finite(struct.pack(">2I", int(due["heat"]), int(due["real"]))), f"a fresh module gives {due}")
        seen = self.round(self.plugin, number)
        self.expect_same(seen, due if applied else unedited, "after the reload", said)
        if seen != due:
            # The judge starts again from the plugin's state, so that later edits do not report the same mismatch.
            save(self.folder, program)
            self.load(seen)
            self.judge.answer()
        return program, seen

    def run(self) -> None:
        program, host = self.plan.program, self.case.folder / "plugin_host"
        save(self.folder, program)
        with (closing(Child([host, self.build(), *self.plan.seed.options], self.folder, self.case.environment)) as self.plugin,
              closing(Child([host, "effect.cu", "fresh"], self.folder, self.case.environment)) as self.judge):
            self.judge.ask("load")
            state = self.round(self.judge, 1)
            self.expect_same(self.round(self.plugin, 1), state, "before any reload")
            for number, self.edit in enumerate(self.plan.edits, 2):
                program, state = self.try_edit(program, state, number)


@needs_gpu
class Edits(Live):
    def setUp(self) -> None:
        super().setUp()
        self.arch = json.loads(subprocess.run([TOOL, "doctor", "--json"], capture_output=True).stdout)["devices"][0]["arch"]

    def hold(self, make: Callable[["Edits", Plan], Trial], all_plans: list[Plan], kinds: list[Edit]) -> None:
        trials = [make(self, plan) for plan in all_plans]
        with ThreadPoolExecutor(len(trials)) as pool:
            list(pool.map(Trial.attempt, trials))
        outcomes = Counter(outcome for trial in trials for outcome in trial.outcomes)
        applied = sum(count for (_, was_applied), count in outcomes.items() if was_applied)
        print(f"{applied} edits were applied, and {outcomes.total() - applied} refused")
        problems = [problem for trial in trials for problem in trial.problems]
        problems += [f"{each.kind} was not {'refused' if each.refused else 'applied'} twice" for each in kinds if outcomes[each.kind, not each.refused] < 2]
        if problems:
            self.fail("\n".join(["", *problems]))

    def test_a_live_save_gives_what_a_fresh_build_does_or_is_refused(self) -> None:
        self.hold(LiveTrial, plans(LIVE, LIVE_EDITS, LIVE_SEEDS, copies=2), LIVE_EDITS)

    def test_a_plugin_gives_what_a_fresh_module_does_with_the_state_that_survives(self) -> None:
        self.call(NVCC, "-std=c++20", *RUNTIME, Path(__file__).parent / "live/plugin_host.cpp", *self.flags("cuload"), "-o", "plugin_host")
        self.hold(PluginTrial, plans(PLUGIN, PLUGIN_EDITS, PLUGIN_SEEDS, copies=4), PLUGIN_EDITS)
