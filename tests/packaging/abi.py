"""abi.py BUILD: records the layouts and symbols of the libraries in a build folder, each under its soname."""

import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]

# Each library, and the code whose types a program shares with it.
LIBRARIES = {
    "libcuload.so": "#include <cuload/program.hpp>\n#include <cuload/detail/registration.hpp>",
    "libcuload-c.so": "#include <cuload/cuload.h>",
}


@dataclass
class Node:
    """One entry of DWARF debug information."""

    tag: str
    parent: "Node | None"
    attributes: dict[str, str] = field(default_factory=dict)

    def name(self) -> str:
        scope = self.parent.name() + "::" if self.parent and self.parent.tag != "compile_unit" else ""
        return scope + self.attributes.get("name", "")


def output(*command: str | Path, text: str = "") -> str:
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def read_dwarf(code: str) -> dict[int, Node]:
    # Always g++, since each compiler spells types in its own way.
    with tempfile.NamedTemporaryFile() as target:
        output("g++", "-std=c++20", "-g", "-fno-eliminate-unused-debug-types", "-femit-class-debug-always",
               "-I", SOURCE / "include", "-c", "-xc++", "-", "-o", target.name, text=code)
        dump = output("readelf", "--debug-dump=info", target.name)
    nodes: dict[int, Node] = {}
    path: list[Node] = []
    for line in dump.splitlines():
        if start := re.match(r" <(\d+)><(\w+)>: .*\(DW_TAG_(\w+)\)", line):
            del path[int(start[1]):]
            path.append(Node(start[3], path[-1] if path else None))
            nodes[int(start[2], 16)] = path[-1]
        elif attribute := re.match(r"\s+<\w+>\s+DW_AT_(\w+)\s*: (?:\(.*?\): )?(.*)", line):
            path[-1].attributes[attribute[1]] = attribute[2].strip()
    return nodes


def layouts(code: str) -> list[str]:
    """The size, bases, members and enumerators of each of cuload's types."""
    nodes = read_dwarf(code)

    def type_of(node: Node) -> str:
        if "type" not in node.attributes:
            return "void"
        found = nodes[int(node.attributes["type"].strip("<>"), 16)]
        if "name" in found.attributes:
            return re.sub(r", std::allocator<.*| (?=>)|__cxx11::", "", found.name())
        return f"{found.tag.removesuffix('_type')} {type_of(found)}"

    lines = set()
    for node in nodes.values():
        owner = node.parent if node.tag in ("member", "inheritance", "enumerator") else node
        name, facts = owner.name(), node.attributes
        # A template's layout follows from the members that name it, and which are instantiated varies.
        if not name.startswith("cuload") or "<" in name:
            continue
        if "data_member_location" in facts:
            lines.add(f"{name}: {facts['data_member_location']} {facts.get('name', '(base)')} {type_of(node)}")
        elif node.tag == "enumerator":
            lines.add(f"{name}: {facts['name']} = {facts['const_value']}")
        elif "byte_size" in facts:
            lines.add(f"{name}: {facts['byte_size']} bytes")
    return sorted(lines)


def describe(library: Path) -> list[str]:
    symbols = output("nm", "--dynamic", "--defined-only", "--with-symbol-versions", library).splitlines()
    # Whether an inline function is emitted is the optimiser's choice, and a program has its own copy.
    return layouts(LIBRARIES[library.name]) + sorted(line.split()[2] for line in symbols if line.split()[1] != "W")


def record_of(library: Path) -> Path:
    soname = re.search(r"soname: \[(.*)\]", output("readelf", "--dynamic", library))[1]
    return Path(__file__).parent / f"{soname}.abi"


if __name__ == "__main__":
    for each in LIBRARIES:
        built = Path(sys.argv[1]) / "lib" / each
        record_of(built).write_text("\n".join(describe(built)) + "\n")
