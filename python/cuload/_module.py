"""Loaded code, with its kernels as attributes and its variables as items."""

import re
import warnings
from typing import Any, NoReturn

from . import _core


class Module:
    """Device code that serves every GPU. `cuload.load` and `cuload.compile` make one."""

    __module__ = "cuload"
    _code: _core.Code

    def __init__(self, code: _core.Code) -> None:
        vars(self)["_code"] = code
        for text in code.warnings():
            warnings.warn(text, RuntimeWarning, stacklevel=3)

    def kernel(self, name: str, signature: str | None = None) -> _core.Kernel:
        """The kernel with any name that C++ takes. `signature`, such as "const float*, int", gives the types that an image lacks."""
        return self._code.kernel(name, signature)

    def read(self, name: str, *, device: int | None = None) -> Any:
        """A variable or a member, as a number, a list or a dict. By default it comes from the GPU of the latest launch."""
        return self._code.read(name, device)

    def array(self, name: str, *, device: int | None = None) -> Any:
        """As `read`, but it gives a read-only NumPy array."""
        import numpy

        data, dtype, shape = self._code.array(name, device)
        if dtype.startswith(("bfloat", "float8")):  # NumPy lacks these, and float32 holds them exactly
            data, dtype = numpy.array(self.read(name, device=device), "float32").tobytes(), "float32"
        return numpy.frombuffer(data, dtype).reshape(shape)

    def poll(self) -> _core.ReloadEvent | None:
        """Swaps in the code of the latest save, if that has been compiled. It needs `watch=True`."""
        return self._after(self._code.poll())

    def reload(self) -> _core.ReloadEvent:
        """Compiles the files now, waits, and swaps the code in. It needs `watch=True`."""
        return self._after(self._code.reload())

    def _after[Event](self, event: Event) -> Event:
        if event is not None:  # a kernel may be gone
            object.__setattr__(self, "__dict__", {"_code": self._code})
        return event

    def __getattr__(self, name: str) -> _core.Kernel:
        if name == "_code" or name.startswith("__"):
            raise AttributeError(name)
        kernel = vars(self)[name] = self.kernel(name)
        return kernel

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f'a module\'s attributes cannot be set; write a variable as module["{name}"] = value')

    def __getitem__(self, name: str) -> Any:
        return self.read(name)

    def __setitem__(self, name: str, value: object) -> None:
        self._code.write(name, value)

    __iter__ = None

    def __reduce__(self) -> NoReturn:
        raise TypeError("a cuload.Module cannot be copied or pickled; load it again where it is needed")

    def __repr__(self) -> str:
        return f"cuload.Module {self._code.contents()!r}"

    def __dir__(self) -> list[str]:
        names = {re.sub(r"<.*", "", each.name).rpartition("::")[2] for each in self._code.contents().kernels}
        return sorted({*super().__dir__(), *filter(str.isidentifier, names)})

    def _ipython_key_completions_(self) -> list[str]:
        return self._code.keys()
