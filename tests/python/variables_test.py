"""Variables by name, and reloads."""
import copy
import math
import re
import struct
import subprocess
from pathlib import Path

import numpy
import pytest
from harness import NVCC, SOURCE
from stand_in import Array, needs_nvcc, save, watched

import cuload

VARIABLES = """
#include <cuda_fp16.h>
#include <cuda_bf16.h>
#include <cuda_fp8.h>
struct Params { float gain; int taps[3]; float2 offset; bool on; };
union Word { float real; int whole; };
struct Tagged { int tag; union { float real; unsigned bits; }; };
enum class Small : unsigned char { high = 200 };
enum Signed { below = -3 };
namespace cfg { __constant__ Params params = {1.5f, {1, 2, 3}, {4, 5}, true}; }
__device__ float grid[2][3];
__device__ float4 points[2];
__device__ Params many[2000];
__device__ Word word;
__device__ Tagged tagged;
__device__ float* pointer;
__device__ const int fixed = 4;
__device__ Small small = Small::high;
__device__ Signed negative = below;
__device__ unsigned long long large = ~0ULL;
__device__ __half halves[65536];
__device__ __nv_bfloat16 brain;
__device__ __nv_fp8_e4m3 tiny;
"""


@pytest.fixture
def code():
    return cuload.compile(VARIABLES)


def test_variables_and_members_read_as_numbers_lists_and_dicts(code):
    assert code["params"] == {"gain": 1.5, "taps": [1, 2, 3], "offset": {"x": 4, "y": 5}, "on": True}
    assert (code["cfg::params.taps[1]"], code["small"], code["negative"], code["large"], code["pointer"]) == (2, 200, -3, 2**64 - 1, 0)
    assert code["params.on"] is True


def test_a_write_to_a_member_leaves_the_rest(code):
    code["params.gain"], code["params.taps[2]"], code["many[1999].offset"] = 0.25, -9, (7, 8)
    assert code["params"] == {"gain": 0.25, "taps": [1, 2, -9], "offset": {"x": 4, "y": 5}, "on": True}
    assert [each["offset"]["y"] for each in code["many"]] == [0] * 1999 + [8]


def test_arrays_are_written_and_read_in_their_shape(code):
    rows = numpy.arange(6.0).reshape(2, 3)
    for given in (rows, rows.tolist(), rows.ravel(), numpy.asfortranarray(rows), range(6), rows.astype("float32").tobytes()):
        code["grid"] = [0] * 6
        code["grid"] = given
        assert code["grid"] == rows.tolist()
    assert (code.array("grid").dtype, code.array("grid").tolist()) == ("float32", rows.tolist())
    code["points"] = numpy.arange(8).reshape(2, 4)
    assert code.array("points").tolist() == [[0, 1, 2, 3], [4, 5, 6, 7]]
    with pytest.raises(TypeError, match="no array holds"):
        code.array("params")


@pytest.mark.parametrize(("name", "value", "complaint"), [
    ("grid", numpy.zeros((3, 2)), "grid has 2 elements on the device, but was given 3"), ("grid", [1, 2], "grid has 6 elements"),
    ("grid", 1.0, "takes a list or an array"), ("params.taps", [1, 2, 2.5], "params.taps[2] is 2.5, but int takes an integer"),
    ("params", {"gain": 2}, "params lacks its member taps"), ("params.gain", 1e40, "out of the range"), ("pointer", Array(), "takes an address"),
    ("word", {"real": 1.0, "whole": 1}, "members of a union that disagree"), ("word", {}, "lacks a member"), ("tiny", 500, "out of the range"),
])
def test_a_wrong_value_is_refused_and_changes_nothing(code, name, value, complaint):
    before = code[name]
    with pytest.raises(TypeError, match=re.escape(complaint)):
        code[name] = value
    assert code[name] == before


def test_a_change_that_would_not_reach_the_gpu_is_refused(code):
    with pytest.raises(TypeError, match="this is a copy"):
        code["params"]["gain"] = 2
    with pytest.raises(TypeError, match="this is a copy"):
        code["grid"][0][1] += 2
    with pytest.raises(TypeError, match="this is a copy"):
        code["params"].update(gain=2)
    with pytest.raises(AttributeError):
        code["params"].gain = 2
    with pytest.raises(ValueError, match="read-only"):
        code.array("grid")[0] = 2
    with pytest.raises(AttributeError, match=re.escape('module["large"] = value')):
        code.large = 2
    with pytest.raises(cuload.Error, match="const"):
        code["fixed"] = 2
    changed = copy.deepcopy(code["params"])
    changed["taps"][0] = 9
    code["params"] = changed
    assert code["params.taps"] == [9, 2, 3]


def test_a_union_takes_one_member_or_what_was_read(code):
    code["word"], code["tagged"] = {"real": 1.0}, {"tag": 2, "bits": 0x3f800000}
    for name in ("word", "tagged"):
        code[name] = code[name]
    assert (code["word"], code["tagged"]) == ({"real": 1.0, "whole": 0x3f800000}, {"tag": 2, "real": 1.0, "bits": 0x3f800000})


def test_every_half_reads_as_in_numpy_and_the_other_small_floats_round(code):
    every = numpy.arange(65536, dtype="uint16").view("float16")
    code["halves"] = every.tobytes()
    numpy.testing.assert_array_equal(code["halves"], every.astype(float))
    code["brain"], code["tiny"] = math.pi, 450
    assert (code["brain"], code["tiny"]) == (3.140625, 448)
    assert code.array("brain").tolist() == 3.140625


def test_a_wrong_name_gets_the_nearest(code):
    with pytest.raises(KeyError, match="did you mean 'gain'"):
        code["params.gian"]
    with pytest.raises(AttributeError, match=re.escape('that is a variable\nhint: reach it as module["NAME"]')):
        code.grid(threads=1)


@needs_nvcc
def test_an_image_without_types_gives_numbers_or_bytes():
    Path("plain.cu").write_text("#include <cuload/layout.cuh>\n__device__ float gain = 2; __device__ int count = -1; __device__ float row[2];\n"
                                "struct P { int a, b; }; __device__ P p = {1, 2}; CULOAD_LAYOUT(p, a);")
    subprocess.run([NVCC, "--ptx", f"-I{SOURCE}/include", "plain.cu"], check=True)
    code = cuload.load("plain.ptx")
    code["row"] = struct.pack("2f", 1, 2)
    assert (code["gain"], code["count"], code["row"]) == (2, -1, struct.pack("2f", 1, 2))
    with pytest.raises(TypeError, match="type that is not known"):
        code["row"] = [1, 2]
    with pytest.raises(TypeError, match="members that its annotation does not list"):
        code["p"] = {"a": 5}


def test_a_save_brings_new_code_and_keeps_the_values(driver):
    source = "struct P { %s }; __constant__ P p; __device__ int frame; __global__ void run(%s* out) { *out = p.gain; }"
    code = watched(source % ("float gain;", "float"), reset=["frame"])
    held = code.run
    code["p.gain"], code["frame"] = 0.5, 9
    assert code.poll() is None

    event = save(code, source % ("int mode; float gain;", "double"))
    assert (event.ok, event.generation, event.migrated, list(event.reset)) == (True, 2, ["p"], ["frame"])
    assert (code["p"], code["frame"]) == ({"mode": 0, "gain": 0.5}, 0)
    with pytest.raises(TypeError, match=r"holds float32, but double\* takes float64"):
        held(Array(), threads=1)

    event = save(code, "\nbroken")
    assert (event.ok, event.error.cause, event.error.line) == (False, "compile_failed", 2)
    assert "generation 2 keeps running" in str(event)
    held(Array("float64"), threads=1)
    assert driver.launch()["symbol"] == "_Z3runPd"

    assert save(code, "__device__ int frame;").dropped == ["p"]
    assert not hasattr(code, "run")
    with pytest.raises(cuload.NotFoundError):
        held(None, threads=1)


def test_only_a_watched_file_is_polled(code):
    with pytest.raises(cuload.Error, match="watch=True"):
        code.poll()


@pytest.mark.parametrize(("declaration", "lowest", "highest"), [
    ("E { a }", -2**31, 2**31 - 1), ("class E : unsigned char { a }", 0, 255), ("E : signed char { a = -1 }", -128, 127),
    ("E : unsigned { a = 1, b = 0x80000000u }", 0, 2**32 - 1), ("E : long long { a = -1 }", -2**63, 2**63 - 1),
])
def test_an_enum_reads_back_all_that_it_takes(declaration, lowest, highest):
    code = cuload.compile(f"enum {declaration}; __device__ E e;")
    for inside, outside in ((lowest, lowest - 1), (highest, highest + 1)):
        code["e"] = inside
        assert code["e"] == inside
        with pytest.raises(TypeError, match="out of the range"):
            code["e"] = outside


def test_a_numpy_record_goes_by_the_names_of_its_fields():
    code = cuload.compile("struct P { float a; int b; float c[2]; }; __device__ P one, two[2];")
    records = numpy.array([(1, 2, (3, 4)), (5, 6, (7, 8))], [("b", "i4"), ("a", "f4"), ("c", "f4", 2)])
    code["one"], code["two"] = records[0], records
    assert code["two"] == [code["one"], {"a": 6, "b": 5, "c": [7, 8]}] and code["one"] == {"a": 2, "b": 1, "c": [3, 4]}
