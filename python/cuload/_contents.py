"""What a module or a file has in it."""

from typing import NamedTuple


class Parameter(NamedTuple):
    name: str
    """Empty where the image does not tell it."""
    type: str
    writes: bool
    """It is or has a pointer that is not const."""


class KernelInfo(NamedTuple):
    name: str
    symbol: str
    parameters: tuple[Parameter, ...]

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(f'{each.type} {each.name}'.strip() for each in self.parameters)})"


class VariableInfo(NamedTuple):
    name: str
    type: str
    space: str
    """"global", "constant" or "managed"."""
    size: int
    read_only: bool

    def __repr__(self) -> str:
        return f"{self.name}: {'const ' * self.read_only}{self.type}, in {self.space} memory"


class Contents(NamedTuple):
    name: str
    kernels: tuple[KernelInfo, ...]
    variables: tuple[VariableInfo, ...]

    def __repr__(self) -> str:
        lines = [self.name]
        for title, entries in (("kernels", self.kernels), ("variables", self.variables)):
            lines += [f"  {title}:"] * bool(entries) + [f"    {each!r}" for each in entries]
        return "\n".join(lines)
