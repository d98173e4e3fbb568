#!/usr/bin/env python3
"""Times a cold load of one PTX file by CuPy, cuda.core and the raw driver, in one process.

usage: peers.py FILE.ptx KERNEL [ROUNDS]

The driver row is the baseline that tools/bench measures cuload against.
"""
import os
import statistics
import sys
import time

os.environ["CUDA_CACHE_DISABLE"] = "1"

import cupy
from cuda.bindings import driver
from cuda.core import Device, ObjectCode


def main(path, kernel, rounds="1"):
    Device(0).set_current()
    with open(path, "rb") as file:
        ptx = file.read()

    def raw():
        status, _ = driver.cuModuleLoadDataEx(ptx + b"\0", 0, [], [])
        assert status == driver.CUresult.CUDA_SUCCESS, status

    loaders = {
        "cuModuleLoadDataEx": raw,
        "CuPy": lambda: cupy.cuda.Module().load(ptx),
        "cuda.core": lambda: ObjectCode.from_ptx(ptx).get_kernel(kernel).attributes.num_regs,
    }
    times = {name: [] for name in loaders}
    for _ in range(int(rounds)):
        for name, load in loaders.items():
            start = time.perf_counter()
            load()
            times[name].append(time.perf_counter() - start)
    baseline = statistics.median(times["cuModuleLoadDataEx"])
    for name, samples in times.items():
        seconds = statistics.median(samples)
        print(f"  {name:<44} {seconds:7.2f} s  {baseline / seconds:.3f}x faster")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*sys.argv[1:])
