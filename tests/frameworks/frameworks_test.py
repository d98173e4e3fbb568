"""Launches on the arrays, the streams and the graphs of PyTorch, CuPy and JAX."""
import gc
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy
import pytest

import cuload

SOURCE = """
#include <cuda_fp16.h>
#include <cuda_bf16.h>
#include <cuda_fp8.h>
struct Params { float gain; int taps[3]; };
struct Job { const float* in; float* out; float2 line; int n; };
__constant__ Params params = {1};
__device__ int index() { return blockIdx.x * blockDim.x + threadIdx.x; }

extern "C" __global__ void scale(const float* x, float* y, float a, int n) { if (index() < n) y[index()] = a * params.gain * x[index()]; }
template <class T> __global__ void fill(T* out, T value, int n) { if (index() < n) out[index()] = value; }
__global__ void work(Job job) { if (index() < job.n) job.out[index()] = job.line.x * job.in[index()] + job.line.y; }
__global__ void imaginary(const float2* z, float* out) { out[threadIdx.x] = z[threadIdx.x].y; }
// It copies one number, about a third of a second later.
__global__ void late(const float* x, float* y) {
    for (const long long start = clock64(); clock64() - start < 600000000;) {}
    *y = *(const volatile float*)x;
}
"""
TYPES = {"float": "float32", "double": "float64", "__half": "float16", "__nv_bfloat16": "bfloat16", "__nv_fp8_e4m3": "float8_e4m3fn",
         "__nv_fp8_e5m2": "float8_e5m2", "int": "int32", "long long": "int64", "unsigned char": "uint8", "bool": "bool"}


@pytest.fixture
def ops():
    return cuload.compile(SOURCE, instantiate=[f"fill<{each}>" for each in TYPES])


@pytest.fixture
def x(torch):
    return torch.arange(1.0, 1001.0, device="cuda")


@pytest.fixture
def y(torch, x):
    return torch.zeros_like(x)


def test_the_five_usual_mistakes_are_mended_or_refused(ops, torch, x, y):
    ops.scale(x[8:], y[8:], 2.0, 992, threads=992)
    assert torch.equal(y[8:], 2 * x[8:]) and not y[:8].any()
    for arguments, complaint in [((x.half(), y, 2.0, 8), "x holds float16"), ((x.view(10, 100).T, y, 2.0, 8), "x is not contiguous"),
                                 ((x, y, 2.0, 8, 1), "given 5"), ((x, y, 2.0, 2**32 + 1), "n is 4294967297"), ((x.cpu(), y, 2.0, 8), "x is not on a GPU"),
                                 ((x.to_sparse(), y, 2.0, 8), "x is not a plain array"), ((x.to("meta"), y, 2.0, 8), ": x "),
                                 ((x, y, x[0], 8), "item")]:
        with pytest.raises(TypeError, match=complaint):
            ops.scale(*arguments, threads=8)


@pytest.mark.parametrize("dtype", TYPES.values())
def test_a_number_is_converted_as_pytorch_converts_it(ops, torch, dtype):
    dtype = getattr(torch, dtype)
    values = (torch.randn(200, generator=torch.Generator().manual_seed(1)) * torch.logspace(-4, 2, 200)).clamp(-440, 440)
    values = values if dtype.is_floating_point else values.abs().clamp(0, 255).to(dtype)
    out = torch.empty(200, 1, dtype=dtype, device="cuda")
    for row, value in zip(out, values.tolist(), strict=True):
        ops.fill(row, value, 1, threads=1)
    assert out.cpu().flatten().double().tolist() == values.to(dtype).double().tolist()


def test_a_struct_carries_tensors(ops, torch, x, y):
    ops.work({"in": x, "out": y, "line": (2, 3), "n": len(x)}, threads=len(x))
    assert torch.equal(y, 2 * x + 3) and (x._version, y._version) == (0, 1)


def test_lazy_views_and_tensors_without_memory_are_refused(ops, torch, x, y):
    z = torch.complex(x, 2 * x)
    ops.imaginary(z, y, block=8)
    assert torch.equal(y[:8], 2 * x[:8])
    with pytest.raises(TypeError, match="resolve_conj"):
        ops.imaginary(z.conj(), y, block=8)
    with pytest.raises(TypeError, match="resolve_neg"):
        ops.scale(z[:1].conj().imag, y, 1, 1, threads=1)
    with pytest.raises(TypeError, match="x has no memory|x is not a plain array"):
        ops.scale(torch._efficientzerotensor(8, device="cuda"), y, 1, 8, threads=8)
    view = x[4:]
    x.untyped_storage().resize_(0)
    with pytest.raises(TypeError, match="x has no memory"):
        ops.scale(view, y, 1, 0, threads=1)


def test_autograd_notices_a_write(ops, torch, x, y):
    weight = torch.nn.Parameter(x.clone())
    loss = (weight * y).sum()
    ops.scale(weight, y[:8], 1, 8, threads=8)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with pytest.raises(TypeError, match="y needs a gradient"):
        ops.scale(x, weight, 2, 8, threads=8)
    with torch.no_grad():
        ops.scale(x, weight, 2, 8, threads=8)
    with torch.inference_mode():
        ops.scale(weight, inferred := torch.zeros_like(x), 2, 8, threads=8)
    assert torch.equal(inferred[:8], 4 * x[:8])


def test_an_empty_tensor_launches_nothing(ops, torch):
    empty = torch.empty(0, 3, device="cuda")
    ops.scale(empty, empty, 1, 0, threads=empty.numel())
    assert empty._version == 0


def test_it_runs_on_the_current_stream(ops, torch, x, y):
    z = torch.zeros_like(y)
    torch.cuda.synchronize()
    with torch.cuda.stream(side := torch.cuda.Stream()):
        ops.late(x, y, block=1)
        assert not side.query() and torch.cuda.default_stream().query()
        ops["params.gain"] = 3
        ops.scale(y, z, 1, 1, threads=1)
        assert z[0].item() == 3
    ops.late(x, y, block=1, stream=side)
    assert not side.query() and torch.cuda.default_stream().query()
    side.synchronize()


@pytest.mark.parametrize("options", [{}, {"on_demand": True}, {"watch": True}])
def test_a_first_launch_is_captured_and_its_graph_outlives_the_module(options, torch, x, y):
    Path("ops.cu").write_text(SOURCE)
    ops, graph = cuload.load("ops.cu", **options), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        ops["params.gain"] = 3
        ops.scale(x, y, 2, len(x), threads=len(x))
    assert not y.any()
    ops["params.gain"] = 5
    del ops
    cuload.collect()
    x += 1
    graph.replay()
    assert torch.equal(y, 6 * x)


def test_cupy_has_its_own_stream_and_is_ordered_with_pytorch(ops, torch, cupy, x, y):
    a, b = cupy.array([7] * 4, "float32"), cupy.zeros(4, "float32")
    with pytest.raises(TypeError, match="x is not contiguous"):
        ops.scale(a[::2], b, 1, 1, threads=1)
    ops.scale(a, b, 1, 0, threads=1)
    torch.cuda.synchronize()
    with cupy.cuda.Stream(non_blocking=True) as side:
        ops.late(a, b, block=1)
        assert not side.done and torch.cuda.default_stream().query()
        ops.scale(b, y, 2, 1, threads=1)
        assert y[0].item() == 14
        ops.late(y, b, block=1)
        assert b.get(side)[0] == 14

    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        ops.scale(a, b, 3, 4, threads=4)
    assert b.tolist() == [14, 0, 0, 0]
    graph.replay()
    assert b.tolist() == [21] * 4


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_jax_array_is_never_written(ops, jax, dtype):
    with pytest.raises(TypeError, match="out is read-only"):
        ops.fill(jax.device_put(numpy.ones(8, dtype)), 2, 8, threads=8)


def test_a_jax_array_is_read_before_its_memory_is_used_again(ops, jax, y):
    ops.late(jax.device_put(numpy.full(1000, 5, "float32")), y, block=1)
    others = [jax.device_put(numpy.full(1000, 9, "float32")).block_until_ready() for _ in range(8)]
    assert (y[0].item(), others[0].tolist()[0]) == (5, 9)


def test_the_garbage_collector_does_not_wait_and_a_read_releases_the_gil(ops, torch, x, y):
    dropped = cuload.compile(SOURCE)
    dropped.scale(x, y, 1, 1, threads=1)
    gc.collect()
    ops.late(x, y, block=1)
    del dropped
    assert not torch.cuda.current_stream().query()

    may_start, seen = threading.Event(), []
    other = threading.Thread(target=lambda: (may_start.wait(), time.sleep(0.02), seen.append("other")))
    other.start()
    may_start.set()
    seen.append(ops["params.gain"])
    other.join()
    assert seen == ["other", 1]


def test_a_variable_takes_any_frameworks_array(ops, torch, cupy):
    for values in (torch.tensor([1, 0, 2, 0, 3], device="cuda")[::2], cupy.array([4, 5, 6])):
        ops["params.taps"] = values
        assert ops["params.taps"] == values.tolist()


def test_several_files_are_linked(torch, y):
    Path("a.cu").write_text("extern __device__ float shared; __global__ void run(float* out) { *out = shared; }")
    Path("b.cu").write_text("__device__ float shared = 3;")
    cuload.load(["a.cu", "b.cu"]).run(y, block=1)
    assert y[0].item() == 3


@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
def test_torch_compile_traces_a_launch(ops, torch, mode):
    scale, work, fill = map(cuload.torch.op, (ops.scale, ops.work, ops.fill))

    def model(x, a):
        y, z, w = (torch.empty_like(x) for _ in range(3))
        scale(x + 1, y=y, a=a, n=x.numel(), threads=x.numel())
        work({"in": y, "out": z, "line": (2, 3.0), "n": x.numel()}, grid=(x.numel() + 63) // 64, block=64)
        fill(w, 7, x.numel(), threads=x.numel())
        return y + z * w

    torch.compiler.reset()
    compiled = torch.compile(model, fullgraph=True, mode=mode)
    for size, a in [(100, 2.0)] * 3 + [(300, 2.0), (500, 4.0)]:
        x = torch.randint(100, (size,), device="cuda").float()
        expected = a * (x + 1) + (2 * a * (x + 1) + 3) * 7
        assert torch.equal(compiled(x, a), expected) and torch.equal(model(x, a), expected)


def test_a_compiled_graph_follows_a_reload_unless_an_input_becomes_an_output(torch, x):
    source = "__global__ void run(%s float* x, float* y) { y[threadIdx.x] = %d * x[threadIdx.x]; }"
    Path("ops.cu").write_text(source % ("const", 2))
    ops = cuload.load("ops.cu", watch=True)
    run = cuload.torch.op(ops.run)

    @torch.compile(fullgraph=True, backend="aot_eager")
    def model(x):
        run(x, y := torch.empty_like(x), block=len(x))
        return y

    assert torch.equal(model(x), 2 * x)
    Path("ops.cu").write_text(source % ("const", 3))
    assert ops.reload().ok and torch.equal(model(x), 3 * x)
    Path("ops.cu").write_text(source % ("", 3))
    assert ops.reload().ok
    with pytest.raises(TypeError, match="call cuload.torch.op again"):
        model(x)


def test_a_pytorch_without_the_table_of_dlpack_calls_works_too():
    code = f"""
import torch, cuload
torch.Tensor.__dlpack_c_exchange_api__ = None
ops, x = cuload.compile({SOURCE!r}), torch.nn.Parameter(torch.full((4,), 3.0, device="cuda"))
y = torch.zeros(4, device="cuda")
torch.cuda.synchronize()
with torch.cuda.stream(side := torch.cuda.Stream()):
    ops.late(x, y[2:], block=1)
    print(side.query(), y.tolist(), y._version)"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False [0.0, 0.0, 3.0, 0.0] 1\n"


def test_a_read_follows_the_streams_of_both_frameworks(torch, cupy, x):
    ops = cuload.compile("""__device__ int hits;
        __global__ void late(const float* x) { for (const long long start = clock64(); clock64() - start < 100000000;) {} ++hits; }""")
    a = cupy.zeros(4, "float32")
    with torch.cuda.stream(torch.cuda.Stream()), cupy.cuda.Stream(non_blocking=True):
        for count, array in enumerate((a, x, a, x), 1):
            ops.late(array, block=1)
            assert ops["hits"] == count


@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
def test_a_compiled_graph_keeps_launches_that_meet_in_a_variable_and_follows_a_reload(torch, x, mode):
    source = """__device__ float total;
                __global__ void zero() { total = 0; }
                __global__ void sum(const float* x, float* scratch) { atomicAdd(&total, scratch[threadIdx.x] = x[threadIdx.x]); }
                __global__ void share(const float* x, float* y) { y[threadIdx.x] = %d * x[threadIdx.x] / total; }"""
    Path("ops.cu").write_text(source % 10)
    ops = cuload.load("ops.cu", watch=True)
    zero, total, share = map(cuload.torch.op, (ops.zero, ops.sum, ops.share))

    @torch.compile(fullgraph=True, mode=mode)
    def model(x):
        zero(block=1)
        total(x, torch.empty_like(x), block=4)
        share(x, y := torch.empty_like(x), block=4)
        return y + 1

    torch.compiler.reset()
    assert [model(x[:4]).tolist() for _ in range(4)] == [[2, 3, 4, 5]] * 4
    Path("ops.cu").write_text(source % 20)
    assert ops.reload().ok and model(x[:4]).tolist() == [3, 5, 7, 9]


def test_make_fx_records_a_launch(ops, torch, x):
    from torch.fx.experimental.proxy_tensor import make_fx
    scale = cuload.torch.op(ops.scale)

    def model(x):
        scale(x, y := torch.zeros_like(x), 2.0, len(x), threads=len(x))
        return y

    assert torch.equal(make_fx(model)(x)(x + 1), 2 * (x + 1))


def test_a_tensor_with_a_tangent_is_not_written(ops, torch, x, y):
    with torch.autograd.forward_ad.dual_level():
        dual = torch.autograd.forward_ad.make_dual(x, torch.ones_like(x))
        with pytest.raises(TypeError, match="y has a tangent"):
            ops.scale(y, dual, 2, 8, threads=8)
        ops.scale(dual, y, 2, 8, threads=8)
    assert torch.equal(y[:8], 2 * x[:8]) and x[0] == 1
