"""Kernels that `torch.compile` can trace.

Two operators launch them all. Their arguments are a launch's tensors and numbers, in flat lists, and a plan in JSON that
says which kernel they are for, and where each of them goes.
"""

import functools
import itertools
import json
import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch._higher_order_ops.effects import _EffectType, _register_effectful_op
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

from ._core import Kernel

__all__ = ["op"]


def _outputs_of(kernel: Kernel) -> frozenset[int | str]:
    """The places and the names of the parameters that any overload may write through."""
    return frozenset(key for overload in kernel.overloads for place, each in enumerate(overload.parameters) if each.writes
                     for key in (place, each.name))


class _Traced:
    """A kernel, and what compiled graphs take it to write."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.key = f"{kernel.name}#{next(_serials)}"
        self.outputs = _outputs_of(kernel)
        self.generation = kernel.generation

    def check_outputs(self) -> None:
        if self.generation == self.kernel.generation:
            return
        if not _outputs_of(self.kernel) <= self.outputs:
            raise TypeError(f"since a reload, {self.kernel.name} may write an argument that the compiled graph takes for an input\n"
                            "hint: call cuload.torch.op again")
        self.generation = self.kernel.generation


_serials = itertools.count()
_traced: weakref.WeakValueDictionary[str, _Traced] = weakref.WeakValueDictionary()
_parsed = functools.cache(json.loads)


def _filled(part: Any, lists: dict[str, list[Any]]) -> Any:
    if isinstance(part, str):
        return lists[part[0]][int(part[1:])]
    if isinstance(part, list):
        return [_filled(each, lists) for each in part]
    return {name: _filled(each, lists) for name, each in part.items()} if isinstance(part, dict) else part


def _launch(plan: str, inputs: list[torch.Tensor], outputs: list[torch.Tensor], integers: list[int], reals: list[float]) -> None:
    key, *call = _parsed(plan)
    arguments, keywords = _filled(call, {"i": inputs, "o": outputs, "n": integers, "r": reals})
    traced = _traced[key]
    traced.check_outputs()
    traced.kernel(*arguments, **keywords)


torch.library.custom_op("cuload::launch", _launch, mutates_args=["outputs"])


def _begin_turn() -> torch.Tensor:
    return torch.empty(1, device="cpu")


def _end_turn(turn: torch.Tensor) -> None:
    pass


# The compiler keeps an operator that has an effect, and in its order, but such an operator cannot write tensors. So the launch of
# a kernel that is not pure lies between two of those, and has one more output, which leads from the first to the second.
# It stays out of CUDA graphs, which would miss a reload.
_uncaptured = {"tags": [torch.Tag.cudagraph_unsafe]} if hasattr(torch.Tag, "cudagraph_unsafe") else {}
torch.library.custom_op("cuload::launch_in_turn", _launch, mutates_args=["outputs"], **_uncaptured)
for _name, _function in (("begin_turn", _begin_turn), ("end_turn", _end_turn)):
    torch.library.custom_op(f"cuload::{_name}", _function, mutates_args=[], **_uncaptured).register_fake(_function)
    _register_effectful_op(getattr(torch.ops.cuload, _name).default, _EffectType.ORDERED)
torch.fx.node.has_side_effect(torch.ops.prims._sink_tokens.default)  # or PyTorch 2.8 drops the last effects of a graph


def _planned(value: Any, is_output: bool, lists: dict[str, list[Any]]) -> str:
    """Moves the tensors and numbers of `value` into the lists. It makes its JSON by hand, since it is traced."""
    if value is None or isinstance(value, bool):
        return "null" if value is None else "true" if value else "false"
    if isinstance(value, int) and value >= 2**63:  # too large for a list
        return f"{value}"
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return "{" + ",".join([f'"{name}":{_planned(each, is_output, lists)}' for name, each in value.items()]) + "}"
    if isinstance(value, (list, tuple)):
        return "[" + ",".join([_planned(each, is_output, lists) for each in value]) + "]"
    if isinstance(value, torch.Tensor):
        if is_output and value.requires_grad and torch.is_grad_enabled():
            raise TypeError("a kernel may write a tensor that needs a gradient; launch it in a torch.autograd.Function")
        kind = "o" if is_output else "i"
    elif isinstance(value, (int, torch.SymInt, float, torch.SymFloat)):
        kind = "n" if isinstance(value, (int, torch.SymInt)) else "r"
    else:
        raise TypeError(f"a traced launch takes tensors and Python's numbers, and not {type(value)}")
    lists[kind].append(value)
    return f'"{kind}{len(lists[kind]) - 1}"'


def op(kernel: Kernel) -> Callable[..., None]:
    """A function that launches the kernel, and that `torch.compile` can trace. Pointers that are not const are its outputs."""
    traced = _Traced(kernel)
    _traced[traced.key] = traced
    key, outputs, is_pure = json.dumps(traced.key), tuple(traced.outputs), kernel.pure
    operator = torch.ops.cuload.launch if is_pure else torch.ops.cuload.launch_in_turn

    def launch(*arguments: Any, **keywords: Any) -> None:
        if not torch.compiler.is_compiling() and not is_in_torch_dispatch_mode():
            if torch.jit.is_tracing():
                raise TypeError("torch.jit.trace would drop this launch; use torch.compile or torch.export")
            return traced.kernel(*arguments, **keywords)
        lists: dict[str, list[Any]] = {"i": [], "o": [] if is_pure else [torch.ops.cuload.begin_turn()], "n": [], "r": []}
        placed = ",".join([_planned(each, place in outputs, lists) for place, each in enumerate(arguments)])
        named = ",".join([f'"{name}":{_planned(each, name in outputs, lists)}' for name, each in keywords.items()])
        operator(f"[{key},[{placed}],{{{named}}}]", lists["i"], lists["o"], lists["n"], lists["r"])
        if not is_pure:
            torch.ops.cuload.end_turn(lists["o"][0])
        return None

    return launch
