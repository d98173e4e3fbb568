"""Loading, listing and checking, and the package itself."""
import ast
import os
import pickle
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy
import pytest
from harness import BUILD, KERNELS, NVCC, ptx_module
from stand_in import needs_nvcc

import cuload

SOURCE = """
struct Params { float gain; int taps[2]; };
__constant__ Params params;
__device__ int hits[4];
namespace ns { template <class T> __global__ void fill(T* out) {} template __global__ void fill(int*); }
extern "C" __global__ void scale(const float* x, float* y, float a, int n) {}
"""
LISTING = """ops.cu
  kernels:
    ns::fill<int>(int* out)
    scale(const float* x, float* y, float a, int n)
  variables:
    hits: int[4], in global memory
    params: {float gain, int taps[2]}, in constant memory"""


def run_alone(code, *path, **variables):
    """In a process with no driver of ours, no GPU and no activated environment."""
    environment = {"PYTHONPATH": os.pathsep.join([*path, str(Path(cuload.__file__).parents[1])]), "CUDA_VISIBLE_DEVICES": "",
                   "CULOAD_CACHE": "0", **variables}
    return subprocess.run([sys.executable, "-c", "import cuload, os, sys\n" + code], env=environment, stdout=subprocess.PIPE, text=True,
                          check=True).stdout


def test_a_module_prints_its_contents_and_completes_its_names():
    Path("ops.cu").write_text(SOURCE)
    code = cuload.load(Path("ops.cu"))
    assert repr(code) == f"cuload.Module {Path.cwd()}/{LISTING}"
    assert {"fill", "scale", "poll"} <= set(dir(code))
    assert code._ipython_key_completions_() == ["hits", "params", "params.gain", "params.taps"]
    assert "scale(const float* x, float* y, float a, int n)" in repr(code.scale)
    assert [each.writes for each in cuload.inspect(code).kernels[1].parameters] == [False, True, False, False]


def test_without_a_gpu_it_imports_inspects_and_checks():
    Path("ops.cu").write_text(SOURCE)
    with zipfile.ZipFile("-some.whl", "w") as wheel:
        wheel.writestr("k.ptx", ptx_module().replace("sm_75", "sm_90"))
    said = run_alone("""
print(cuload.inspect("ops.cu"))
print(bool(cuload.check("-some.whl", arch="sm_120", driver="580")), cuload.check("-some.whl", arch="sm_80", driver="580").cause)
print(cuload.check("ops.cu", arch="sm_90", driver="580").details["compiled_by"][0][:5], cuload.check("ops.cu", arch="90", require=["x"]).cause)
try:
    cuload.load("ops.cu")
except cuload.Error as error:
    print(error.cause, [each for each in ("torch", "numpy", "cupy") if each in sys.modules])""", CUDA_HOME=str(NVCC.parents[1]))
    assert said == f"{LISTING}\nTrue wrong_architecture\nNVRTC not_found\nno_driver []\n"


def test_an_image_is_inspected_and_a_wrong_question_is_an_error():
    assert cuload.inspect(KERNELS / "basic.fatbin").kernels
    with pytest.raises(cuload.Error, match="banana"):
        cuload.check(KERNELS / "basic.fatbin", arch="banana")


@needs_nvcc
def test_wheels_on_the_path_are_found_and_come_first_once_they_are_whole():
    toolkit, wheels = NVCC.parents[1], Path("site[1]/nvidia/cu13").resolve()
    wheels.mkdir(parents=True)
    (wheels / "lib").symlink_to(next(toolkit.glob("lib*/libnvrtc.so.*")).parent)
    bare = Path("bare").resolve()
    bare.mkdir()
    (bare / "lib").symlink_to(wheels / "lib")

    def chosen(**variables):
        said = run_alone('cuload._core.run_tool([b"cuload", b"doctor"])', str(wheels.parents[1]), **variables)
        return re.search(r"toolkit +CUDA [\d.]+, (.*)", said)[1]

    assert (chosen(CUDA_HOME=str(bare)), chosen(CUDA_HOME=str(toolkit))) == (str(wheels), str(toolkit))
    (wheels / "bin").symlink_to(NVCC.parent)
    assert (chosen(CUDA_HOME=str(toolkit)), chosen(CULOAD_TOOLKIT=str(bare))) == (str(wheels), str(bare))


@needs_nvcc
def test_a_file_goes_to_nvrtc_first_and_then_to_nvcc():
    source = "#ifdef __CUDACC_RTC__\n__device__ int by_nvrtc = 1;\n#else\n__device__ int by_nvrtc = 0;\n#endif\n"
    Path("device.cu").write_text(source)
    Path("host.cu").write_text(source + "#include <vector>\n")
    assert (cuload.load("device.cu")["by_nvrtc"], cuload.load("device.cu", compiler="nvcc")["by_nvrtc"]) == (1, 0)
    with pytest.warns(RuntimeWarning, match="nvcc.* compiled this source"):
        assert cuload.load("host.cu")["by_nvrtc"] == 0


@pytest.mark.filterwarnings("error")
def test_the_options_reach_the_compiler():
    Path("include").mkdir()
    Path("include/a.h").write_text("#define A 1")
    code = cuload.compile('#include <a.h>\n#include "b.h"\n#if YES\n__device__ int sum = A + B + C + D + __cplusplus / 100;\n#endif',
                          include_paths=[Path("include")], headers={"b.h": "#define B 2"}, defines={"C": 4, "YES": numpy.True_}, options=["-DD=8"],
                          standard=20)
    assert code["sum"] == 2035
    assert cuload.inspect(cuload.load(KERNELS / "basic.ptx")).kernels
    with pytest.raises(TypeError, match="did you mean defines"):
        cuload.compile(SOURCE, define=["A"])
    with pytest.raises(TypeError, match="instantiate takes a list of strings"):
        cuload.compile(SOURCE, instantiate="fill<float>")


def test_an_error_has_its_parts_also_in_another_process():
    with pytest.raises(cuload.Error) as raised:
        cuload.compile("\n__global__ void f() { oops; }", name="mine.cu")
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.cause, Path(error.file).name, error.line) == ("compile_failed", "mine.cu", 2)
    assert error.message in str(error) and "oops" in error.log


def test_the_stubs_have_every_name_of_the_module():
    def stubbed(node):
        declared = [each for each in node.body if isinstance(each, ast.FunctionDef | ast.ClassDef | ast.AnnAssign)]
        return {getattr(each, "name", None) or each.target.id: stubbed(each) if isinstance(each, ast.ClassDef) else None for each in declared}

    def real(owner):
        return {name: real(each) if isinstance(each, type) else None for name, each in vars(owner).items() if name[0] != "_" or name == "__call__"}

    assert stubbed(ast.parse(Path(cuload.__file__).with_name("_core.pyi").read_text())) == real(cuload._core)


def test_a_program_ends_while_a_daemon_thread_launches():
    said = run_alone("""
import stand_in, threading, time
stand_in.Driver()
run = cuload.compile("__global__ void run() {}").run
def launch():
    while True:
        run(block=1)
threading.Thread(target=launch, daemon=True).start()
class Last:
    def __del__(self, sleep=time.sleep):
        sleep(0.2)
sys.last = Last()
time.sleep(0.2)
print("ending")""", *sys.path, CULOAD_BUILD=str(BUILD), CUDA_HOME=str(NVCC.parents[1]))
    assert said == "ending\n"
