"""The C interface promises that its keys are the tool's flags."""
import re

from harness import SOURCE, TOOL, Case

# Every other flag configures a load or a compile, so a new flag must either become a key or be listed here.
EVERYWHERE = {"help", "json"}
TOOL_ONLY = {
    "build": {"output"},
    "embed": {"output", "namespace", "depfile", "cubin"},
    "exec": {"explain-only"},
    "extract": {"output", "find"},
    "inspect": {"all-lto", "internal", "summary", "find"},
    "run": {"arg", "set", "get", "grid", "block", "cluster", "shared"},
}


class Options(Case):
    def commands(self):
        listing = self.call(TOOL, "--help").partition("Subcommands:")[2]
        return re.findall(r"^  (\w+)", listing, re.MULTILINE)

    def flags_of(self, command):
        """For each flag, its spellings without their dashes, the long one last."""
        lines = re.findall(r"^ {2,8}(-[\w-]+(?:, *-[\w-]+)*)", self.call(TOOL, command, "--help"), re.MULTILINE)
        return [[each.strip().lstrip("-") for each in line.split(",") if not each.startswith("--no-types")] for line in lines]

    def test_each_flag_for_a_load_or_a_compile_is_a_key_of_the_c_interface(self):
        source = (SOURCE / "lib/c/options.cpp").read_text()
        keys = set(re.findall(r'\{"([\w-]+)",\s*\[\]', source))
        letters = dict(re.findall(r'\{"(\w)", "([\w-]+)"\}', source))
        commands = self.commands()
        self.assertLessEqual({"check", *TOOL_ONLY}, set(commands))

        checked = set()
        for command in commands:
            flags = self.flags_of(command)
            tool_only = EVERYWHERE | TOOL_ONLY.get(command, set())
            self.assertLessEqual(tool_only, {flag[-1] for flag in flags}, f"{command} no longer has these")
            for *short, name in flags:
                if name in tool_only:
                    continue
                checked.add(name)
                with self.subTest(command=command, flag=name):
                    self.assertIn(name, keys)
                    self.assertEqual([letters.get(letter) for letter in short], [name] * len(short))
        self.assertLessEqual({"O", "include", "on-demand"}, checked)
