"""What a launch takes, what it refuses, and the bytes that reach the driver."""
import collections
import ctypes
import math
import random
import re
import struct
import subprocess
from pathlib import Path

import numpy
import pytest
from harness import NVCC
from stand_in import Array, needs_nvcc

import cuload

SCALE = "__global__ void scale(const float* x, float* y, float a, int n) { if (threadIdx.x < n) y[threadIdx.x] = a * x[threadIdx.x]; }"
STRUCTS = """
struct Lamp { float power; float3 colour; };
struct Scene { char tag; double gain; Lamp lamps[2]; short grid[2][2]; const float* in; float* out; unsigned low : 3; int high : 5; };
struct Mixed { float x; int id; };
__global__ void shade(Scene scene) {}
__global__ void move(float3 by) {}
__global__ void turn(float2 by) {}
"""


@pytest.fixture(params=["", 'extern "C" '])
def scale(request):
    return cuload.compile(request.param + SCALE).scale


def taking(declaration):
    headers = "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n" if "__" in declaration else ""
    return cuload.compile(f'{headers}{STRUCTS}\nenum Mode {{ off, on }};\nextern "C" __global__ void take({declaration}) {{}}').take


def test_arguments_go_by_position_or_by_name(scale, driver):
    x, y = Array(), Array()
    expected = [x.address, y.address, struct.pack("f", 2), struct.pack("i", 8)]
    scale(x, y, 2.0, 8, threads=8)
    assert driver.launch()["arguments"] == expected
    scale(x, n=numpy.int64(8), a=2, y=y, threads=8)
    assert driver.launch()["arguments"] == expected
    scale(None, ctypes.c_void_p(64), numpy.float32(2), ctypes.c_int(8), threads=8)
    assert driver.launch()["arguments"] == [bytes(8), struct.pack("q", 64), *expected[2:]]


def read_only():
    values = numpy.zeros(8, "float32")
    values.flags.writeable = False
    return Array(values)


@pytest.mark.parametrize(("change", "complaint"), [
    ({"x": Array("float16")}, "x holds float16, but const float* takes float32"),
    ({"y": Array("int32")}, "y holds int32, but float* takes float32"),
    ({"y": Array("complex64")}, "y holds complex64, but float* takes float32"),
    ({"x": Array(numpy.zeros((2, 4), "float32").T)}, "x is not contiguous"),
    ({"x": Array(numpy.zeros(8, "float32")[::2])}, "x is not contiguous"),
    ({"x": Array(numpy.zeros(8, "float32")[::-1])}, "x is not contiguous"),
    ({"x": Array(numpy.broadcast_to(numpy.float32(1), 8))}, "x is not contiguous"),
    ({"x": numpy.zeros(2, "float32")}, "x is not on a GPU"),
    ({"y": Array(device=1)}, "y is on device 1, but the launch is on device 0"),
    ({"y": read_only()}, "y is read-only"),
    ({"x": 4096}, "x is 4096, but const float* takes an array"),
    ({"x": [1.0, 2.0]}, "x is of type list"),
    ({"a": "2"}, "a is of type str, but float takes a number"),
    ({"a": None}, "a is None"),
    ({"a": Array()}, "item()"),
    ({"a": 1e39}, "a is 1e+39, which is out of the range of float"),
    ({"a": 10**400}, "out of the range of float"),
    ({"n": 8.0}, "n is 8.0, but int takes an integer"),
    ({"n": 2**32 + 1}, "n is 4294967297, which is out of the range of int"),
    ({"m": 1}, "no parameter called m"),
])
def test_a_mistake_is_refused_by_the_parameters_name(scale, driver, change, complaint):
    with pytest.raises(TypeError, match=re.escape(complaint)):
        scale(**{"x": Array(), "y": Array(), "a": 2.0, "n": 8, **change}, threads=8)
    assert driver.record()["launches"] == []


def test_the_count_is_checked(scale):
    for arguments, named, complaint in [((None, None, 1, 2, 3), {}, "takes 4 arguments, but was given 5"), ((None, None, 1), {}, "n is missing"),
                                        ((None, None, 1, 2), {"a": 1}, "a was given twice")]:
        with pytest.raises(TypeError, match=complaint):
            scale(*arguments, **named, threads=1)


def test_what_is_read_only_goes_to_a_const_pointer(scale, driver):
    class Old(Array):
        __cuda_array_interface__ = {"data": (0, True)}

        def __dlpack__(self, *, stream):
            return super().__dlpack__(stream=stream)

    immutable = type("ArrayImpl", (Array,), {"__module__": "jaxlib._jax"})
    for x in (read_only(), Old(), immutable()):
        scale(x, Array(), 1, 8, threads=8)
        assert driver.launch()["arguments"][0] == x.address
        with pytest.raises(TypeError, match="y is read-only"):
            scale(Array(), x, 1, 8, threads=8)


@pytest.mark.parametrize(("pointer", "dtypes"), [
    ("const double*", {"float64"}), ("__half*", {"float16"}), ("__half2*", {"float16"}), ("__nv_bfloat16*", set()), ("bool*", {"bool"}),
    ("unsigned char*", {"uint8"}), ("char*", {"int8", "uint8"}), ("unsigned*", {"uint32"}), ("long long*", {"int64"}),
    ("Mode*", {"int32", "uint32"}), ("float**", {"int64"}), ("float4*", {"float32", "complex64"}), ("float2*", {"float32", "complex64"}),
    ("Mixed*", {"uint8"}), ("void*", None),
])
def test_each_pointer_takes_its_own_elements(pointer, dtypes):
    every = {"float16", "float32", "float64", "int8", "uint8", "int32", "uint32", "int64", "bool", "complex64"}
    take, taken = taking(f"{pointer} p"), set()
    for dtype in every:
        try:
            take(Array(numpy.zeros(256, dtype)), threads=1)
            taken.add(dtype)
        except TypeError as error:
            assert f"p holds {dtype}, but" in str(error)
    assert taken == (every if dtypes is None else dtypes)


def test_a_vector_needs_whole_and_aligned_groups():
    take, values = taking("float4* p"), numpy.zeros(256, "float32")
    with pytest.raises(TypeError, match="has 6 elements in its last axis, but .* takes them in groups of 4"):
        take(Array(values[:6]), threads=1)
    with pytest.raises(TypeError, match="does not start at a multiple of 16 bytes"):
        take(Array(values[1:9]), threads=1)


@pytest.mark.parametrize(("name", "code"), [("signed char", "b"), ("unsigned char", "B"), ("short", "h"), ("unsigned short", "H"), ("int", "i"),
                                            ("unsigned", "I"), ("long long", "q"), ("unsigned long long", "Q")])
def test_an_integer_takes_its_range_and_no_more(name, code, driver):
    take, limits = taking(f"{name} n"), numpy.iinfo(code)
    for inside, outside in ((limits.min, limits.min - 1), (limits.max, limits.max + 1)):
        take(inside, threads=1)
        assert driver.launch()["arguments"] == [struct.pack(code, inside)]
        with pytest.raises(TypeError, match="out of the range"):
            take(outside, threads=1)


def test_a_bool_takes_only_two_values(driver):
    take = taking("bool flag")
    take(numpy.bool_(True), threads=1)
    assert driver.launch()["arguments"] == [b"\1"]
    with pytest.raises(TypeError, match="out of the range of bool"):
        take(2, threads=1)


def test_halves_are_rounded_as_numpy_rounds_them(driver):
    take, seeded = taking("__half h"), random.Random(1)
    halves = numpy.arange(0, 0x7bff, 37, dtype="uint16")
    ties = (halves.view("float16").astype(float) + (halves + 1).view("float16").astype(float)) / 2
    for value in [*ties.tolist(), *(seeded.uniform(-2, 2) * 2.0**seeded.randint(-27, 14) for _ in range(1000)), -0.0, 65519.0, -math.inf]:
        take(value, threads=1)
        assert driver.launch()["arguments"] == [numpy.float16(value).tobytes()], value
    with pytest.raises(TypeError, match="out of the range of __half"):
        take(65520.0, threads=1)


class Lamp(ctypes.Structure):
    _fields_ = [("power", ctypes.c_float), ("colour", ctypes.c_float * 3)]


class Scene(ctypes.Structure):
    _fields_ = [("tag", ctypes.c_byte), ("gain", ctypes.c_double), ("lamps", Lamp * 2), ("grid", ctypes.c_short * 4), ("in_", ctypes.c_void_p),
                ("out", ctypes.c_void_p), ("low", ctypes.c_uint, 3), ("high", ctypes.c_int, 5)]


def test_a_struct_takes_a_dict_by_its_layout(driver):
    shade, x, y = cuload.compile(STRUCTS).shade, Array(), Array()
    lamps = [{"power": 1, "colour": (2, 3, 4)}, {"colour": {"z": 8, "y": 7, "x": 6}, "power": 5}]
    scene = {"tag": 7, "gain": 0.1, "lamps": lamps, "grid": [[1, 2], [3, 4]], "in": x, "out": y, "low": 5, "high": -9}
    expected = Scene(7, 0.1, ((1, (2, 3, 4)), (5, (6, 7, 8))), (1, 2, 3, 4), x.host.ctypes.data, y.host.ctypes.data, 5, -9)
    for given in (scene, expected, bytes(expected)):
        shade(given, threads=1)
        assert driver.launch()["arguments"] == [bytes(expected)]

    for change, complaint in [({"out": Array("float64")}, "scene.out holds float64"), ({"out": read_only()}, "scene.out is read-only"),
                              ({"low": 8}, "scene.low is 8, which is out of the range"), ({"gian": 1}, "scene has no member 'gian'"),
                              ({"lamps": lamps[:1]}, "scene.lamps has 2 elements on the device, but was given 1"),
                              ({"lamps": [lamps[0], {"power": 1}]}, "scene.lamps[1] lacks its member colour"),
                              ({"grid": [[1, 2, 3], [4]]}, "scene.grid[0] has 2 elements")]:
        with pytest.raises(TypeError, match=re.escape(complaint)):
            shade({**scene, **change}, threads=1)
    with pytest.raises(TypeError, match="but was given 3"):
        shade(b"abc", threads=1)


def test_a_vector_takes_a_tuple_an_array_or_a_complex_number(driver):
    code = cuload.compile(STRUCTS)
    for given in ((1, 2, 3), numpy.array([1.0, 2, 3]), collections.namedtuple("Backwards", "z y x")(3, 2, 1)):
        code.move(given, threads=1)
        assert driver.launch()["arguments"] == [struct.pack("3f", 1, 2, 3)]
    code.turn(1 + 2j, threads=1)
    assert driver.launch()["arguments"] == [struct.pack("2f", 1, 2)]


OVERLOADS = """
template <class T> __global__ void fill(T* out, T value) {}
__global__ void pick(float* p, int n) {}
__global__ void pick(float* p, long long n) {}
__global__ void pick(float* p, float a) {}
__global__ void pick(float4* p, int n) {}
__global__ void pick(int* p) {}
template <int N> __global__ void sized(float* p) {}
namespace a { __global__ void twin(float* p) {} }
namespace b { __global__ void twin(int* p) {} }
"""


def test_an_overload_or_an_instance_is_chosen_by_the_arguments(driver):
    code = cuload.compile(OVERLOADS, instantiate=["fill<float>", "fill<double>", "fill<int>", "sized<1>", "sized<2>"])
    for kernel, arguments, symbol in [(code.fill, (Array("float64"), 1), "_Z4fillIdEvPT_S0_"), (code.fill, (Array(), 1.0), "_Z4fillIfEvPT_S0_"),
                                      (code.fill, (Array("int32"), 1), "_Z4fillIiEvPT_S0_"), (code.pick, (Array(), 1), "_Z4pickPfi"),
                                      (code.pick, (Array(), 2**40), "_Z4pickPfx"), (code.pick, (Array(), numpy.int64(1)), "_Z4pickPfx"),
                                      (code.pick, (Array(), 1.5), "_Z4pickPff"), (code.pick, (Array("int32"),), "_Z4pickPi"),
                                      (code.kernel("sized<2>"), (Array(),), "_Z5sizedILi2EEvPf")]:
        kernel(*arguments, threads=1)
        assert driver.launch()["symbol"] == symbol
    with pytest.raises(TypeError, match=r"(?s)none of the 3 kernels.*out holds float16, but float\* takes float32.*instantiate"):
        code.fill(Array("float16"), 1, threads=1)
    with pytest.raises(TypeError, match=r"(?s)fit 2 kernels equally well.*sized<1>.*sized<2>"):
        code.sized(Array(), threads=1)
    with pytest.raises(cuload.Error, match="could be any of 2 kernels"):
        code.kernel("twin")


def built_by_nvcc(source, kind):
    Path("plain.cu").write_text(source)
    subprocess.run([NVCC, f"--{kind}", "-arch=sm_90", "plain.cu"], check=True)
    return cuload.load(f"plain.{kind}")


@pytest.mark.parametrize("kind", ["ptx", "cubin"])
@needs_nvcc
def test_a_mangled_name_gives_the_types_of_an_image(kind, driver):
    scale = built_by_nvcc(SCALE, kind).scale
    scale(read_only(), Array(), 2, 8, threads=8)
    assert driver.launch()["arguments"][2] == struct.pack("f", 2)
    with pytest.raises(TypeError, match="argument 1 holds float16"):
        scale(Array("float16"), Array(), 2, 8, threads=8)


@needs_nvcc
def test_a_number_is_not_guessed_where_an_image_tells_only_its_size(driver):
    code, x = built_by_nvcc('extern "C" ' + SCALE, "cubin"), Array()
    with pytest.raises(TypeError, match="argument 3 has 4 bytes of a type that is not known"):
        code.scale(x, x, 2, numpy.int32(8), threads=8)
    with pytest.raises(TypeError, match="argument 3 has 4 bytes on the device, but was given 8"):
        code.scale(x, x, numpy.float64(2), numpy.int32(8), threads=8)
    code.scale(x, x, numpy.float32(2), numpy.int32(8), threads=8)
    expected = driver.launch()["arguments"]
    assert expected == [x.address, x.address, struct.pack("f", 2), struct.pack("i", 8)]

    typed = code.kernel("scale", "const float*, float*, float, int")
    typed(x, x, 2, 8, threads=8)
    assert driver.launch()["arguments"] == expected
    with pytest.raises(TypeError, match="holds float16"):
        typed(Array("float16"), x, 2, 8, threads=8)
    with pytest.raises(cuload.Error, match="signature given for scale is wrong"):
        code.kernel("scale", "float*, float*, double, int")


@pytest.mark.parametrize(("pointer", "fitting", "other"), [
    ("float4* p", [(12,), (3, 4), (2, 8), (5, 2, 2)], [(4, 3), (2, 4, 3), (8, 1), ()]), ("float3* p", [(4, 3)], [(6, 4)]),
    ("float (*p)[3][3]", [(2, 3, 3), (2, 9)], [(9, 2), (3, 6)]),
])
def test_a_group_does_not_run_on_into_the_next_row(pointer, fitting, other):
    take, values = taking(pointer), numpy.zeros(256, "float32")
    for shape in fitting:
        take(Array(values[:math.prod(shape)].reshape(shape)), threads=1)
    for shape in other:
        with pytest.raises(TypeError, match="in its last axis"):
            take(Array(values[:math.prod(shape)].reshape(shape)), threads=1)


def test_the_half_of_pytorchs_headers_is_a_half(driver):
    code = cuload.compile("""namespace c10 { struct Half { unsigned short x; }; } struct Fixed { unsigned short x; };
                             extern "C" __global__ void take(const c10::Half* p, c10::Half h, Fixed* q) {}""")
    code.take(Array("float16"), 1.5, Array("uint16"), threads=1)
    assert driver.launch()["arguments"][1] == numpy.float16(1.5).tobytes()
    with pytest.raises(TypeError, match="p holds uint16"):
        code.take(Array("uint16"), 1.5, None, threads=1)
    with pytest.raises(TypeError, match="hint: view it as uint16"):
        code.take(None, 1.5, Array("float16"), threads=1)


def test_an_empty_struct_takes_an_empty_dict(driver):
    cuload.compile("struct Tag {}; __global__ void take(Tag tag, int n) {}").take({}, 1, threads=1)
    assert driver.launch()["arguments"] == [bytes(1), struct.pack("i", 1)]
