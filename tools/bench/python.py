"""Times the Python package beside its peers. It needs PyTorch, CuPy, and nvcc on PATH for the peers.

    python tools/bench/python.py build/kernels/many.ptx [launch] [source] [load_inline] [ptx] [save]

Each start is a new process that has made its context and imported what it needs.
"""

import ctypes
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

import cuload

KERNEL = """
extern "C" __global__ void axpy(const float* x, const float* y, float* out, float a, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = a * x[i] + y[i] + 0;
}
"""
LOOP = """
extern "C" void loop(const float* x, const float* y, float* out, int count) {
    while (count-- > 0) axpy<<<4, 256>>>(x, y, out, 2.0f, 1024);
}
"""
WRAPPER = """
void run(torch::Tensor x, torch::Tensor y, torch::Tensor out) {
    axpy<<<4, 256>>>(x.data_ptr<float>(), y.data_ptr<float>(), out.data_ptr<float>(), 2.0f, 1024);
}
"""
N = 1024
LAUNCHES = 500  # few enough that the driver's queue never fills


def show(name: str, samples: list[float], unit: str, baseline: list[float] | None = None) -> None:
    scale = {"us": 1e6, "ms": 1e3}[unit]
    ratio = f"  {statistics.median(a / b for a, b in zip(samples, baseline, strict=False)):.2f}x cuload's time" if baseline else ""
    print(f"  {name:<34}{scale * statistics.median(samples):10.2f} {unit} ({scale * min(samples):.2f} to {scale * max(samples):.2f}){ratio}",
          flush=True)


def launch(folder: Path) -> None:
    import cupy

    (folder / "loop.cu").write_text(KERNEL + LOOP)
    subprocess.run(["nvcc", "-O2", "-arch=native", "-shared", "-Xcompiler=-fPIC", "loop.cu", "-o", "loop.so"], cwd=folder, check=True)
    native = ctypes.CDLL(str(folder / "loop.so"))
    x, y, out = (torch.ones(N, device="cuda") for _ in range(3))
    cx, cy, cout = (cupy.ones(N, "float32") for _ in range(3))
    axpy, raw, a, n = cuload.compile(KERNEL).axpy, cupy.RawKernel(KERNEL, "axpy"), cupy.float32(2), cupy.int32(N)

    def checked(x: object, y: object, out: object) -> None:
        for _ in range(LAUNCHES):
            axpy(x, y, out, 2.0, N, grid=4, block=256)

    def unchecked() -> None:
        for _ in range(LAUNCHES):
            raw((4,), (256,), (cx, cy, cout, a, n))

    ways: dict[str, Callable[[], object]] = {
        "cuload, on tensors": lambda: checked(x, y, out),
        "cuload, on CuPy's arrays": lambda: checked(cx, cy, cout),
        "CuPy's RawKernel": unchecked,
        "<<<>>> in C++": lambda: native.loop(*(ctypes.c_void_p(each.data_ptr()) for each in (x, y, out)), LAUNCHES),
    }
    times: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(202):
        for name, way in ways.items():
            torch.cuda.synchronize()
            start = time.perf_counter()
            way()
            times[name].append((time.perf_counter() - start) / LAUNCHES)
    for name, samples in times.items():
        show(name, samples[1:], "us", times["cuload, on tensors"][1:])


def first_result(who: str, ptx: str) -> float:
    """In a process of its own."""
    x: Any
    if who.startswith("CuPy"):
        import cupy

        x, y, out = (cupy.asarray(torch.ones(8 * N).numpy()) for _ in range(3))
        out.get()
    else:
        from torch.utils.cpp_extension import load_inline

        x, y, out = (torch.ones(8 * N).cuda() for _ in range(3))
        out.cpu()
    start = time.perf_counter()
    if who == "cuload":
        cuload.compile(KERNEL).axpy(x, y, out, 2.0, N, grid=4, block=256)
    elif who == "CuPy":
        cupy.RawKernel(KERNEL, "axpy")((4,), (256,), (x, y, out, cupy.float32(2), cupy.int32(N)))
    elif who == "load_inline":
        load_inline("axpy", "void run(torch::Tensor, torch::Tensor, torch::Tensor);", KERNEL + WRAPPER, functions=["run"]).run(x, y, out)
    elif who == "cuload PTX":
        cuload.load(ptx, on_demand=True).k64(out, N, grid=4, block=256)
    else:
        cupy.RawModule(path=ptx).get_function("k64")((4,), (256,), (out, cupy.int32(N)))
    result = out[0].item()
    seconds = time.perf_counter() - start
    assert result != 1 if "PTX" in who else result == 3
    return seconds


def starts(folder: Path, ptx: str, rounds: dict[str, int]) -> None:
    """The first is the baseline. Each round has new caches, which are warm for its second process."""
    times: dict[str, tuple[list[float], list[float]]] = {who: ([], []) for who in rounds}
    for who in (who for turn in range(max(rounds.values())) for who in rounds if turn < rounds[who]):
        caches = dict.fromkeys(["CULOAD_CACHE_DIR", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH", "TORCH_EXTENSIONS_DIR"], tempfile.mkdtemp(dir=folder))
        for samples in times[who]:
            said = subprocess.run([sys.executable, __file__, ptx, "--child", who], env=os.environ | caches, check=True, stdout=subprocess.PIPE)
            samples.append(float(said.stdout))
    for index, state in enumerate(("cold", "warm")):
        for who, both in times.items():
            show(f"{who}, {state}", both[index], "ms", next(iter(times.values()))[index])


def save(folder: Path) -> None:
    source = folder / "saved.cu"
    source.write_text(KERNEL)
    ops = cuload.load(source, watch=True, cache=False)
    x, y, out = (torch.ones(N, device="cuda") for _ in range(3))
    samples = []
    for edit in range(1, 12):
        start = time.perf_counter()
        source.write_text(KERNEL.replace("+ 0", f"+ {edit}"))
        while not ops.poll():
            time.sleep(0.001)
        ops.axpy(x, y, out, 2.0, N, threads=N)
        assert out[0].item() == 3 + edit
        samples.append(time.perf_counter() - start)
    show("cuload", samples, "ms")


def main(ptx: str, *chosen: str) -> None:
    if chosen[:1] == ("--child",):
        print(first_result(chosen[1], ptx))
        return
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        slow = {"load_inline": 1} if not chosen or "load_inline" in chosen else {}
        groups: dict[str, tuple[str, Callable[[], None]]] = {
            "launch": ("A launch with three arrays and two numbers", lambda: launch(folder)),
            "source": ("From source to a first result", lambda: starts(folder, ptx, {"cuload": 3, "CuPy": 3, **slow})),
            "ptx": ("From large PTX to a first result", lambda: starts(folder, ptx, {"cuload PTX": 3, "CuPy PTX": 1})),
            "save": ("From a save to a new result", lambda: save(folder)),
        }
        for name, (title, group) in groups.items():
            if not chosen or name in chosen:
                print(title, flush=True)
                group()


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
