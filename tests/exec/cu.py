"""The driver, for the small programs that the tests run with and without `cuload exec`."""
import ctypes
from ctypes import byref, c_uint, c_void_p

driver = ctypes.CDLL("libcuda.so.1")


def call(name, *arguments):
    return getattr(driver, name)(*(each.encode() if isinstance(each, str) else each for each in arguments))


def get(name, *arguments):
    """The result of a call, and the handle that it gives."""
    handle = c_void_p()
    return call(name, byref(handle), *arguments), handle


def need(name, *arguments):
    result, handle = get(name, *arguments)
    assert result == 0, f"{name} gave {result}"
    return handle


def read(path):
    with open(path, "rb") as file:
        return file.read()


def library(path):
    return need("cuLibraryLoadData", read(path), None, None, 0, None, None, 0)


def link(*paths):
    """The first result that is not success, or else the module."""
    state = c_void_p()
    if hasattr(driver, "cuLinkCreate_v2"):
        call("cuLinkCreate_v2", 0, None, None, byref(state))
    for path in paths:
        if result := call("cuLinkAddData_v2", state, 1, read(path), len(read(path)) + 1, path, 0, None, None):
            return result
    cubin = c_void_p()
    return call("cuLinkComplete", state, byref(cubin), byref(c_void_p())) or need("cuModuleLoadData", cubin)


def run(kernel):
    """What a kernel writes through its one parameter."""
    memory, value = need("cuMemAlloc_v2", 4), c_uint()
    arguments = (c_void_p * 1)(ctypes.addressof(memory))
    assert call("cuLaunchKernel", kernel, 1, 1, 1, 1, 1, 1, 0, None, arguments, None) == 0
    assert call("cuMemcpyDtoH_v2", byref(value), memory, 4) == 0
    return value.value


call("cuInit", 0)
if hasattr(driver, "cuDevicePrimaryCtxRetain"):
    call("cuCtxSetCurrent", need("cuDevicePrimaryCtxRetain", 0))
