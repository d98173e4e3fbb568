"""The stand-in driver, and arrays that claim to be on its GPUs."""
import ctypes
import json
import os
import time
from pathlib import Path

import numpy
import pytest
from harness import BUILD, NVCC

import cuload

needs_nvcc = pytest.mark.skipif(not NVCC.exists(), reason="needs nvcc")

capsule_contents = ctypes.pythonapi.PyCapsule_GetPointer
capsule_contents.argtypes, capsule_contents.restype = [ctypes.py_object, ctypes.c_char_p], ctypes.c_void_p


class Driver:
    def __init__(self):
        os.environ["FAKE_GPUS"] = "90,90,80"
        ctypes.CDLL(str(BUILD / "tests/fake/libcuda.so.1"))  # first, or a real one on LD_LIBRARY_PATH would be taken
        self.library = ctypes.CDLL(str(BUILD / "tests/fake/libfake-cudart.so"))
        self.library.fake_record.restype = ctypes.c_char_p

    def record(self):
        return json.loads(self.library.fake_record())

    def launch(self):
        """The one launch since the last look."""
        [launch] = self.record()["launches"]
        return {**launch, "arguments": [bytes(each) for each in launch["arguments"]]}


class Array:
    """NumPy's DLPack, with another device written into it. The stand-in never follows a pointer."""

    def __init__(self, values="float32", device=0):
        self.host = numpy.zeros(8, values) if isinstance(values, str) else values
        self.device = device
        self.address = self.host.ctypes.data.to_bytes(8, "little")
        self.streams = []

    def __dlpack_device__(self):
        return 2, self.device

    def __dlpack__(self, *, stream, max_version=None):
        self.streams.append(stream)
        capsule = self.host.__dlpack__(max_version=max_version)
        tensor = capsule_contents(capsule, b"dltensor_versioned") + 32 if max_version else capsule_contents(capsule, b"dltensor")
        (ctypes.c_int32 * 2).from_address(tensor + 8)[:] = self.__dlpack_device__()
        return capsule


def watched(source, **options):
    Path("watched.cu").write_text(source)
    return cuload.load("watched.cu", watch=True, **options)


def save(module, source):
    """Saves `watched.cu`, and gives the event."""
    Path("watched.cu").write_text(source)
    deadline = time.monotonic() + 120
    while not (event := module.poll()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return event
