"""Plain CUDA C++ on the arrays of PyTorch, CuPy and anything with DLPack, with every argument checked."""

import glob
import importlib
import os
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal, TypedDict, Unpack

from . import _check, _core
from ._check import Report, check
from ._contents import Contents, KernelInfo, Parameter, VariableInfo
from ._core import Kernel, ReloadEvent
from ._errors import Error, NotFoundError
from ._module import Module

if TYPE_CHECKING:
    from . import torch as torch

__version__ = _core.version
__all__ = ["Contents", "Error", "Kernel", "KernelInfo", "Module", "NotFoundError", "Options", "Parameter", "ReloadEvent", "Report",
           "VariableInfo", "check", "collect", "compile", "configure", "inspect", "load"]

type _Path = str | os.PathLike[str]


class Options(TypedDict, total=False):
    """The keywords of `load`, `compile` and `inspect`."""

    defines: Mapping[str, object] | Sequence[str]
    include_paths: Sequence[_Path]
    headers: Mapping[str, str]
    instantiate: Sequence[str]
    options: Sequence[str]
    standard: int
    arch: str
    compiler: Literal["nvrtc", "nvcc"]
    compile_commands: _Path
    line_info: bool
    max_registers: int
    on_demand: bool
    on_demand_source: bool
    kernels: Sequence[str]
    image: int
    device: int
    cache: bool
    strict: bool


def load(path: _Path | Sequence[_Path], *, watch: bool = False, reset: Sequence[str] = (), **options: Unpack[Options]) -> Module:
    """Loads source, PTX, a cubin, a fatbin or a library. Several files are linked.

    With `watch`, a save is compiled in the background, and `poll()` swaps it in. Variables then keep their values, except those in `reset`.
    """
    paths = list(path) if isinstance(path, list | tuple) else [path]
    return Module(_core.load(paths, {"watch": watch, "reset": reset, **options}))


def compile(source: str, *, name: str = "source.cu", **options: Unpack[Options]) -> Module:
    """Compiles and loads CUDA C++ from a string. Messages call it `name`."""
    return Module(_core.compile(source, name, {**options}))


def inspect(what: _Path | Module, **options: Unpack[Options]) -> Contents:
    """The kernels and variables of a module, or of a file, which needs no GPU."""
    return what._code.contents() if isinstance(what, Module) else _core.inspect(what, {**options})


def configure(*, toolkit: _Path | None = None, cache_directory: _Path | None = None, cache: bool | None = None) -> None:
    """Chooses the toolkit and the cache, before anything is loaded. The environment's variables win."""
    _core.configure(toolkit or "", cache_directory or "", cache)
    for variable, path in (("CULOAD_TOOLKIT", toolkit), ("CULOAD_CACHE_DIR", cache_directory)):
        if path:
            _check.settings[variable] = "none" if path == "none" else os.path.abspath(path)
    if cache is not None:
        _check.settings["CULOAD_CACHE"] = str(int(cache))


def collect() -> int:
    """Unloads the modules that were dropped, which waits for the GPU, and gives their number. Each load does this too."""
    return _core.collect()


def __getattr__(name: str) -> object:
    if name == "torch":  # on first use, since it imports PyTorch
        return importlib.import_module(".torch", __name__)
    raise AttributeError(f"module 'cuload' has no attribute {name!r}")


def _find_wheels() -> str:
    """The first folder of NVIDIA's wheels that has a compiler. Empty if there is none."""
    folders = (os.path.join(each, "nvidia") for each in sys.path if isinstance(each, str))
    return next((each for each in folders if glob.glob("*/lib/libnvrtc.so.*", root_dir=each)), "")


_core.use_wheels(_find_wheels())
