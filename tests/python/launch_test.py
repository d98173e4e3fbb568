"""The size, the stream and the device of a launch."""
import gc
import sys
import threading
import types
from pathlib import Path

import pytest
from stand_in import Array, save, watched

import cuload

SOURCE = """
__device__ int launches;
__constant__ int input = 1;
__global__ void run(float* p) { launches += input; }
__global__ void __launch_bounds__(64) small(float* p) {}
__global__ void shared(float* p) { extern __shared__ float room[]; *p = room[threadIdx.x]; }
#if __CUDA_ARCH__ >= 900
__global__ void __cluster_dims__(4) clustered(float* p) {}
#endif
"""


@pytest.mark.parametrize(("name", "given", "grid", "block"), [
    ("run", {"threads": 1000}, [4, 1, 1], [256, 1, 1]),
    ("run", {"threads": 1025, "block": 512}, [3, 1, 1], [512, 1, 1]),
    ("run", {"threads": (33, 16)}, [3, 1, 1], [16, 16, 1]),
    ("run", {"threads": [8, 9, 9]}, [1, 2, 3], [8, 8, 4]),
    ("run", {"threads": 1000, "cluster": 3}, [6, 1, 1], [256, 1, 1]),
    ("run", {"grid": (2, 3), "block": (4, 5, 6)}, [2, 3, 1], [4, 5, 6]),
    ("run", {"block": 32}, [1, 1, 1], [32, 1, 1]),
    ("small", {"threads": 1000}, [16, 1, 1], [64, 1, 1]),
    ("clustered", {"threads": 1025}, [8, 1, 1], [256, 1, 1]),
])
def test_the_grid_and_the_block_are_worked_out(name, given, grid, block, driver):
    cuload.compile(SOURCE).kernel(name)(None, **given)
    launch = driver.launch()
    assert (launch["grid"], launch["block"]) == (grid, block)


@pytest.mark.parametrize(("given", "complaint"), [
    ({}, "not told how many threads"), ({"grid": 4}, "not told how many threads"), ({"grid": 4, "threads": 4}, "both threads and a grid"),
    ({"threads": -1}, "-1"), ({"grid": 2**32 + 1, "block": 1}, "4294967297"), ({"threads": 8, "block": 0}, "block"),
    ({"threads": 2.5}, "threads takes an integer"), ({"grid": Array(), "block": 1}, "a parameter of that name goes by its position"),
    ({"threads": (1, 1, 1, 1)}, "up to three"), ({"threads": 1, "stream": "s"}, "stream takes"), ({"threads": 1, "device": 7}, "no device 7"),
])
def test_a_wrong_size_is_refused(given, complaint, driver):
    with pytest.raises((TypeError, cuload.Error), match=complaint):
        cuload.compile(SOURCE).run(None, **given)
    assert driver.record()["launches"] == []


def test_a_launch_of_nothing_is_checked_and_skipped(driver):
    run = cuload.compile(SOURCE).run
    for nothing in ({"threads": 0}, {"threads": (4, 0)}, {"grid": 0, "block": 256}):
        run(Array(Array().host[:0]), **nothing)
    assert driver.record()["launches"] == []
    with pytest.raises(TypeError, match="holds int8"):
        run(Array("int8"), threads=0)


@pytest.mark.parametrize("load", [watched, cuload.compile])
@pytest.mark.parametrize("source", [SOURCE, "".join(f"__global__ void {name}(float* p) {{ extern __shared__ float room[]; *p = *room; }}"
                                                    for name in ("shared", "other"))])
def test_dynamic_shared_memory_needs_its_size(load, source, driver):
    code = load(source)
    with pytest.raises(cuload.Error, match="shared_bytes="):
        code.shared(None, threads=1)
    code.shared(None, threads=1, shared_bytes=1024)
    assert driver.launch()["shared_bytes"] == 1024


def test_an_array_of_unknown_stream_is_told_the_launchs_and_waited_for(driver):
    run, x = cuload.compile(SOURCE).run, Array()
    run(None, threads=1)
    waits = driver.record()["stream_waits"]
    run(x, threads=1)
    assert (x.streams, driver.record()["stream_waits"]) == ([1], waits + 1)
    for stream in (64, types.SimpleNamespace(__cuda_stream__=lambda: (0, 64))):
        run(x, threads=1, stream=stream)
        assert (x.streams[-1], driver.launch()["stream"], driver.record()["stream_waits"]) == (64, 64, waits + 1)


def test_the_arrays_choose_the_device_and_the_code_is_compiled_once(driver):
    Path("once.cu").write_text(SOURCE)
    code = cuload.load("once.cu", cache=False)
    Path("once.cu").unlink()
    loaded = driver.record()["loaded"]
    launches = []
    for device in (1, 0, 1):
        code.run(Array(device=device), threads=1)
        launches.append(driver.launch())
    assert [each["device"] for each in launches] == [1, 0, 1]
    assert len({each["code"] for each in launches}) == 1
    assert driver.record()["loaded"] == loaded + 1
    assert (code["launches"], code.read("launches", device=0)) == (2, 1)
    with pytest.raises(cuload.Error, match="once.cu has changed since it was loaded, so device 2"):
        code.run(Array(device=2), threads=1)


def test_a_launch_without_arrays_goes_to_the_device_that_was_named(driver):
    code = cuload.compile(SOURCE, device=1)
    code.run(None, threads=1)
    assert driver.launch()["device"] == 1
    code.run(None, threads=1, device=0)
    assert driver.launch()["device"] == 0


def input_on(device, code, driver):
    code.run(Array(device=device), threads=1)
    return driver.record()["input_seen"]


@pytest.mark.parametrize("options", [{}, {"on_demand": True}, {"watch": True}])
def test_a_write_reaches_every_device_also_a_later_one(options, driver):
    Path("every.cu").write_text(SOURCE)
    code = cuload.load("every.cu", **options)
    code["input"], code["launches"] = 5, 10
    assert [input_on(device, code, driver) for device in (0, 1)] == [5, 5]
    code["input"] = 6
    assert [input_on(device, code, driver) for device in (0, 1, 2)] == [6, 6, 6]
    assert [code.read("input", device=device) for device in (0, 1, 2)] == [6, 6, 6]
    if not options:  # a later device starts from what was written, and not from what another's kernels made of it
        assert [code.read("launches", device=device) for device in (0, 1, 2)] == [12, 12, 11]


def test_a_later_device_gets_overlapping_writes_in_their_order():
    code = cuload.compile("struct P { int a, b, c; }; __constant__ P p;")
    code["p.a"], code["p.b"] = 1, 2
    code["p"] = (3, 4, 5)
    code["p.a"] = 6
    assert code.read("p", device=1) == {"a": 6, "b": 4, "c": 5}


def test_every_device_runs_the_same_generation(driver):
    source = "struct P { %s }; __constant__ P p; __constant__ int input = %d; __global__ void run(float* q) { *q = p.b + input; }"
    code = watched(source % ("int a, b;", 1))
    code["p.b"], code["input"] = 7, 5
    Path("watched.cu").write_text("broken")
    assert input_on(1, code, driver) == 5
    assert not save(code, "still broken").ok

    assert code.reload().error.cause == "compile_failed"
    Path("watched.cu").write_text(source % ("float first; int b;", 2))
    assert code.reload().ok
    assert [input_on(device, code, driver) for device in (0, 1, 2)] == [2, 2, 2]
    assert [code.read("p", device=device) for device in (0, 1, 2)] == [{"first": 0, "b": 7}] * 3


def test_a_device_that_cannot_follow_a_reload_refuses_until_it_can(driver):
    code = watched(SOURCE)
    input_on(2, code, driver)
    event = save(code, SOURCE + "#if __CUDA_ARCH__ < 900\n#error too old\n#endif")
    assert event.ok and "device 2 did not follow" in event.warnings[0]
    with pytest.raises(cuload.Error, match="too old"):
        input_on(2, code, driver)
    assert save(code, SOURCE.replace("input = 1", "input = 3")).ok
    assert input_on(2, code, driver) == 3


def test_a_type_that_depends_on_the_architecture_is_refused():
    code = cuload.compile("#if __CUDA_ARCH__ < 900\nusing T = int;\n#else\nusing T = float;\n#endif\n"
                          'extern "C" __global__ void run(T value) {}')
    with pytest.raises(cuload.Error, match="run has another type on device 2"):
        code.run(1.0, threads=1, device=2)


@pytest.mark.parametrize("watch", [False, True])
def test_dropping_a_module_leaves_its_unloading_for_later(watch, driver):
    Path("dropped.cu").write_text(SOURCE)
    gc.collect()
    cuload.collect()
    before = driver.record()["loaded"]
    run = cuload.load("dropped.cu", watch=watch).run
    run(Array(device=1), threads=1)
    del run
    assert driver.record()["loaded"] == before + 2
    assert cuload.collect() >= 2
    assert driver.record()["loaded"] == before


def test_a_compile_releases_the_gil():
    may_start, order = threading.Event(), []
    other = threading.Thread(target=lambda: (may_start.wait(), order.append("other")))
    other.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so the other thread runs only if this one lets go
    try:
        may_start.set()
        cuload.compile("#include <cuda_fp16.h>\n" + SOURCE, cache=False)
        order.append("compiled")
    finally:
        sys.setswitchinterval(interval)
    other.join()
    assert order == ["other", "compiled"]


def test_launches_go_on_while_another_thread_changes_their_parameters(driver):
    source = "__global__ void run(%s a) {}"
    code, done, failures = watched(source % "float"), threading.Event(), []

    def launch():
        try:
            while not done.wait(0.0002):
                code.run(3, threads=1)
        except Exception as error:
            failures.append(error)

    threads = [threading.Thread(target=launch) for _ in range(2)]
    for thread in threads:
        thread.start()
    events = [save(code, source % kind) for kind in ("int", "float") * 5]
    done.set()
    for thread in threads:
        thread.join()
    assert failures == [] and all(event.ok for event in events)
    seen = {(each["symbol"], bytes(each["arguments"][0])) for each in driver.record()["launches"]}
    assert seen == {("_Z3runf", b"\0\0\x40\x40"), ("_Z3runi", b"\3\0\0\0")}


def test_a_kernel_is_pure_only_if_nothing_but_its_arguments_can_change():
    source = """__constant__ int gain; __device__ const int table[1] = {1};
                __global__ void plain(const float* x, float* y) {} __global__ void idle(const float* x) {}
                __global__ void further(float* const* rows, float* y) {}"""
    code = cuload.compile(source)
    assert [each.pure for each in (code.plain, code.idle, code.further)] == [True, False, False]
    for code in (cuload.compile(source + "__device__ int hits;"), cuload.compile(source + "__constant__ int* hits;"), watched(source)):
        assert not code.plain.pure
