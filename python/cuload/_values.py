"""The less common values, brought into the plain forms that values.cpp takes."""

import ctypes
import sys
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn


def _refuse_change(*_: Any, **__: Any) -> NoReturn:
    raise TypeError('this is a copy, so a change would not reach the GPU\nhint: name the part, as in module["params.gain"] = 0.5 '
                    'or module["weights[2]"] = 0.5; or change a copy(), and write that')


class Members(dict[str, Any]):
    """A struct that was read."""

    __slots__ = ()
    __setitem__ = __delitem__ = update = pop = popitem = clear = _refuse_change

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self.copy(),)


class Elements(list[Any]):
    """An array that was read."""

    __slots__ = ()
    __setitem__ = __delitem__ = append = extend = insert = pop = remove = clear = reverse = sort = _refuse_change

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self.copy(),)


def _is_numpy_scalar(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("numpy"), "generic", ()))


def plain(value: Any) -> Any:
    """Python's own number for a scalar of NumPy or ctypes. Anything else stays as it is."""
    if _is_numpy_scalar(value):
        return value.item()
    return value.value if isinstance(value, ctypes._SimpleCData) else value


def address(value: Any, takes_integers: bool) -> int | None:
    if isinstance(value, ctypes.c_void_p):
        return value.value or 0
    number = plain(value)
    return number if takes_integers and isinstance(number, int) and 0 <= number < 2**64 else None


def _fields(value: Any) -> tuple[str, ...] | None:
    """Those of a record of NumPy's, or of an array of records."""
    return getattr(getattr(value, "dtype", None), "names", None)


def raw(value: Any, takes_numbers: bool) -> bytes | None:
    """The bytes of what has a layout of its own. Typed numbers and records count only for a type that is not known."""
    if _is_numpy_scalar(value):
        return bytes(value.tobytes()) if takes_numbers else None
    if isinstance(value, bytes | bytearray | ctypes.Structure | ctypes.Union) or (takes_numbers and isinstance(value, ctypes._SimpleCData)):
        return bytes(value)
    return None


def listed(value: Any) -> Any:
    """Every framework's `tolist` copes with its own strides, streams and lazy views."""
    if isinstance(value, range | ctypes.Array) or (_fields(value) and value.ndim):
        return list(value)
    return value.tolist() if hasattr(value, "tolist") else value


def flattened(rows: Sequence[Any]) -> list[Any]:
    return [number for row in rows for number in (flattened(row) if isinstance(row, list | tuple) else [row])]


def members(value: Any, names: list[str]) -> dict[Any, Any] | None:
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "_asdict"):  # a named tuple goes by its names, whatever their order
        return dict(value._asdict())
    if (fields := _fields(value)) and value.size == 1:
        return {name: value.reshape(())[name][()] for name in fields}
    parts = listed(plain(value))
    if isinstance(parts, complex):
        parts = (parts.real, parts.imag)
    return dict(zip(names, parts, strict=True)) if isinstance(parts, list | tuple) and len(parts) == len(names) else None
