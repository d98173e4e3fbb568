#!/usr/bin/env python3
"""cuload from Python, with ctypes alone: hot-reloads a kernel that works on a CuPy or PyTorch array.

    scale.py build/lib/libcuload-c.so.1 kernels/examples/scale.cu
"""
import ctypes
import sys
import tempfile
import time
from collections.abc import Callable
from ctypes import POINTER, byref, c_bool, c_char_p, c_float, c_int, c_size_t, c_uint32, c_void_p, sizeof
from pathlib import Path
from typing import Any


class Launch(ctypes.Structure):
    _fields_ = [("struct_size", c_size_t), ("grid", c_uint32 * 3), ("block", c_uint32 * 3), ("cluster", c_uint32 * 3),
                ("shared_bytes", c_uint32), ("stream", c_void_p), ("cooperative", c_bool)]


class Cuload:
    """The calls that this example makes. Those that can fail raise instead."""

    def __init__(self, path: str) -> None:
        self.library = ctypes.CDLL(path)
        handle, size = c_void_p, c_size_t
        self.error_what = self.plain("error_what", c_char_p, handle)
        self.error_free = self.plain("error_free", None, handle)
        self.event_message = self.plain("event_message", c_char_p, handle)
        self.plugin_load = self.checked("plugin_load", handle, POINTER(c_char_p), size, handle)
        self.plugin_module = self.checked("plugin_module", handle, handle)
        self.plugin_poll = self.checked("plugin_poll", c_bool, handle, POINTER(handle))
        self.module_global = self.checked("module_global", handle, handle, c_char_p)
        self.module_kernel = self.checked("module_kernel", handle, handle, c_char_p)
        self.global_write = self.checked("global_write", c_bool, handle, c_void_p, size, size, handle)
        self.global_read = self.checked("global_read", c_bool, handle, c_void_p, size, size, handle)
        self.kernel_launch = self.checked("kernel_launch", c_bool, handle, POINTER(Launch), POINTER(c_void_p),
                                          POINTER(size), size)

    def plain(self, name: str, result: Any, *parameters: Any) -> Callable[..., Any]:
        return ctypes.CFUNCTYPE(result, *parameters)((f"cuload_{name}", self.library))

    def checked(self, name: str, result: Any, *parameters: Any) -> Callable[..., Any]:
        function = self.plain(name, result, *parameters, POINTER(c_void_p))

        def call(*arguments: Any) -> Any:
            error = c_void_p()
            if value := function(*arguments, byref(error)):
                return value
            message = self.error_what(error).decode()
            self.error_free(error)
            raise RuntimeError(message)

        return call

    def free(self, kind: str, handle: Any) -> None:
        self.plain(f"{kind}_free", None, c_void_p)(handle)


def device_array(values: list[float]) -> Any:
    try:
        import cupy
        return cupy.array(values, dtype="float32")
    except ImportError:
        import torch
        return torch.tensor(values, dtype=torch.float32, device="cuda")


def main(library: str, original: str, folder: str) -> None:
    cuload = Cuload(library)
    array = device_array([1, 2, 3, 4])
    source = Path(folder) / "scale.cu"
    source.write_text(Path(original).read_text())

    plugin = cuload.plugin_load(byref(c_char_p(bytes(source))), 1, None)
    module = cuload.plugin_module(plugin)
    factor, calls = cuload.module_global(module, b"factor"), cuload.module_global(module, b"calls")
    kernel = cuload.module_kernel(module, b"scale")

    def launch() -> None:
        arguments = [c_void_p(array.__cuda_array_interface__["data"][0]), c_int(len(array))]
        cuload.kernel_launch(kernel, Launch(sizeof(Launch), (1, 1, 1), (32, 1, 1), (1, 1, 1)),
                             (c_void_p * 2)(*map(ctypes.addressof, arguments)), (c_size_t * 2)(*map(sizeof, arguments)), 2)
        print(array.tolist())

    cuload.global_write(factor, byref(c_float(2)), sizeof(c_float), 0, None)
    launch()

    source.write_text(source.read_text().replace("+ 0.0f", "+ 1.0f"))
    event = c_void_p()
    while cuload.plugin_poll(plugin, byref(event)) and not event:
        time.sleep(0.01)
    print(cuload.event_message(event).decode())
    launch()

    count = c_uint32()
    cuload.global_read(calls, byref(count), sizeof(count), 0, None)
    print(f"calls: {count.value}")
    for kind, handle in [("event", event), ("kernel", kernel), ("global", factor), ("global", calls),
                         ("module", module), ("plugin", plugin)]:
        cuload.free(kind, handle)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], sys.argv[2], scratch)
