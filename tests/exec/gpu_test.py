"""`cuload exec` in front of the real driver. The judge is the plain run."""
import random
import re
import struct

from harness import KERNELS, NVCC, Word, needs_gpu
from running import HERE, ExecCase, kernel, module

FROM_PTX = ["-gencode", "arch=compute_75,code=compute_75"]

EVERY_CALL = """
code = {load}
def show(name, *arguments):
    result, handle = get(name, *arguments)
    print(name, [each for each in arguments if isinstance(each, str)], result)
    return handle
def listed(count_call, list_call, name_call, handle, spare):
    count = c_uint()
    print(count_call, call(count_call, byref(count), handle), count.value, call(count_call, None, handle))
    found = (c_void_p * (count.value + spare))()
    print(list_call, call(list_call, found, len(found), handle), call(list_call, None, 1, handle), sum(map(bool, found)))
    print([string_at(need(name_call, c_void_p(each))) for each in found if each])
whole = show("cuLibraryGetModule", code)
for name in "one", "counts", "total", "absent":
    found = show("cuLibraryGetKernel", code, name)
    function = show("cuModuleGetFunction", whole, name)
    if not found: continue
    print(need("cuKernelGetLibrary", found).value == code.value, need("cuKernelGetFunction", found).value == function.value,
          need("cuFuncGetModule", function).value == whole.value, need("cuLibraryGetKernel", code, name).value == found.value)
    # Attribute 2 is the size of the whole module's constants, which a kernel that uses none does not get.
    print([get("cuKernelGetAttribute", i, found, 0)[1].value for i in range(16) if i != 2], run(found), run(function))
for name in "total", "fixed", "both", "one", "absent":
    sizes = c_size_t(), c_size_t()
    print(show("cuLibraryGetGlobal", byref(sizes[0]), code, name).value == show("cuModuleGetGlobal_v2", byref(sizes[1]), whole, name).value, sizes)
    show("cuLibraryGetManaged", None, code, name)
    show("cuLibraryGetUnifiedFunction", code, name)
    show("cuModuleGetTexRef", whole, name)
    show("cuModuleGetSurfRef", whole, name)
for spare in 0, 2, -1:
    listed("cuLibraryGetKernelCount", "cuLibraryEnumerateKernels", "cuKernelGetName", code, spare)
    listed("cuModuleGetFunctionCount", "cuModuleEnumerateFunctions", "cuFuncGetName", whole, spare)
print(get("cuLibraryGetKernel", code, None)[0], call("cuLibraryGetKernel", None, code, "one"))
print(call("cuModuleUnload", whole))
call("cuCtxSetCurrent", need("cuCtxCreate_v2", 0, 0))
print(run(need("cuModuleGetFunction", need("cuLibraryGetModule", code), "counts")), call("cuLibraryUnload", code))
"""


def generated(seed: int) -> str:
    """Kernels that each use a few of the things that may tie them together, and a `main` that mixes their results."""
    chance = random.Random(seed)
    uses = ["x += counter{n}++", "x ^= table{n}[x % 4]", "x += fixed{n}", "x = helper{n}(x)", "x += \"text {n}\"[x % 6]",
            "x += kept{n}()++", "s->text = label{n}()", "x += s->text == label{n}()", "s->step = helper{n}",
            "x = s->step ? s->step(x) : x", "x += *pointer{n}", "x += int(9 * sinf(x))", "x = staged{n}(x)",
            'if (x % 3 == 0) printf("%s %u\\n", label{n}(), x)']
    text = "#include <cstdio>\nstruct State { unsigned x; const char* text; unsigned (*step)(unsigned); };\n"
    for n in range(3):
        text += f"""__device__ unsigned counter{n} = {n}, *pointer{n} = &counter{(n + 1) // 2};
            __device__ const unsigned table{n}[4] = {{1, {seed}, 5, {n}}};
            __constant__ unsigned fixed{n} = 3;
            __device__ __noinline__ unsigned helper{n}(unsigned x) {{ return x * 7 + {chance.choice(["1", f"counter{n}"])}; }}
            __device__ unsigned& kept{n}() {{ static unsigned value; return value; }}
            __device__ {chance.choice(["", "__noinline__"])} const char* label{n}() {{ return "label {n}"; }}
            __device__ unsigned staged{n}(unsigned x) {{ __shared__ volatile unsigned s[2]; s[x % 2] = x; return s[x % 2] + 1; }}\n"""
    for k in range(24):
        body = "; ".join(use.format(n=chance.randrange(3)) for use in chance.sample(uses, chance.randrange(3)))
        text += f"__global__ void k{k}(State* s) {{ unsigned x = s->x * 31 + {k}; {body}; s->x = x; }}\n"
    steps = [chance.choice([f"k{chance.randrange(24)}<<<1, 1>>>(s);"] * 6 + [f"cudaMemcpyToSymbol(fixed{chance.randrange(3)}, &x, 4);",
                            f"cudaMemcpyToSymbol(counter{chance.randrange(3)}, &x, 4);"]) for _ in range(80)]
    return text + f"""int main(int count, char**) {{
        State* s; unsigned x = count; cudaMalloc(&s, sizeof *s); cudaMemset(s, 0, sizeof *s); cudaMemcpy(s, &x, 4, cudaMemcpyDefault);
        {" ".join(step + ' cudaMemcpy(&x, s, 4, cudaMemcpyDefault); printf("%u ", x);' for step in steps)}
        return cudaGetLastError(); }}"""


@needs_gpu
class Gpu(ExecCase):
    def assert_agrees(self, *command: Word, **variables: str) -> set[str]:
        """Gives the kernels that were compiled by themselves."""
        plain = self.finish(self.start(*command, **variables))
        output, log = self.through(*command, CULOAD_LOG="info", **variables)
        self.maxDiff = None
        self.assertEqual(output, plain[0])
        self.assertEqual([line for line in log.splitlines() if "compiling" not in line], plain[1].splitlines())
        return set(re.findall(r"(?m), for (\w+)$", log))

    def build(self, *flags: Word) -> str:
        self.call(NVCC, HERE / "shared_state.cu", "-L", NVCC.parents[1] / "lib", "-o", "program", *flags)
        return "./program"

    def make_too_new(self, program: str) -> str:
        """As a later nvcc would have written it, in the text and in the header of each entry."""
        contents = (self.folder / program).read_bytes()
        major, minor = map(int, re.search(rb"\.version (\d)\.(\d)\n.target sm_75", contents).groups())
        contents = contents.replace(f".version {major}.{minor}\n.target sm_75".encode(), b".version 9.9\n.target sm_75")
        self.write("newer", contents.replace(struct.pack("<HHI", minor, major, 75), struct.pack("<HHI", 9, 9, 75))).chmod(0o755)
        return "./newer"

    def test_shared_state_is_kept_with_either_runtime(self) -> None:
        libraries = ["-Xlinker", f"-rpath={NVCC.parents[1]}/lib64:{NVCC.parents[1]}/lib"]
        for flags in [["-cudart=shared", *libraries], ["-maxrregcount=32", "--fmad=false", "-lineinfo"]]:
            self.assertEqual(self.assert_agrees(self.build(*FROM_PTX, *flags)),
                             {"alone", "prints", "hungry", "allocate", "release", "captured"})
        self.assertIn("32 registers", self.call("./program"))
        self.assertEqual(self.assert_agrees("./program", CUDA_MODULE_LOADING="EAGER"), set())

    def test_the_corners_of_a_programs_life_agree(self) -> None:
        stubs = NVCC.parents[1] / "lib64/stubs"
        self.call(NVCC, HERE / "corners.cu", *FROM_PTX, "-L", NVCC.parents[1] / "lib", "-L", stubs, "-lcuda", "-o", "corners")
        for corner in ["fork", "wait", "graph", "green", "order"]:
            with self.subTest(corner=corner):
                self.assertTrue(self.assert_agrees("./corners", corner, CULOAD_THREADS="12"))

    def test_other_builds_are_left_whole(self) -> None:
        for flags in [[*FROM_PTX, "-rdc=true"], [*FROM_PTX, "-G"], ["-arch=native"]]:
            self.assertEqual(self.assert_agrees(self.build(*flags)), set())
        self.assertNotIn("32 registers", self.call("./program"))

    def test_generated_programs_agree(self) -> None:
        builds = [self.start(NVCC, self.write(f"{seed}.cu", generated(seed)), *FROM_PTX, "-L", NVCC.parents[1] / "lib", "-w",
                             "-o", f"p{seed}") for seed in range(8)]
        for seed, build in enumerate(builds):
            with self.subTest(seed=seed):
                self.finish(build)
                self.assertTrue(0 < len(self.assert_agrees(f"./p{seed}")) < 24)
        self.assertNotEqual(self.call("./p0"), self.call("./p0", "another input"))

    def test_every_call_gives_what_the_driver_would(self) -> None:
        self.write("code.ptx", module(
            ".visible .global .u32 total = 5;\n.visible .const .u32 fixed = 7;\n.visible .global .attribute(.managed) .u32 both;\n",
            kernel("one"), kernel("two", 2), kernel("counts", 1, "atom.global.add.u32 v, [total], 1;")))
        for load in ["library('code.ptx')", "need('cuLibraryLoadFromFile', 'code.ptx', None, None, 0, None, None, 0)"]:
            self.assertEqual(self.assert_agrees(*self.python(EVERY_CALL.format(load=load))), {"one", "two"})

    def test_a_program_whose_ptx_is_too_new_runs(self) -> None:
        for flags in [["-maxrregcount=32"], ["-G"], ["-rdc=true", "-maxrregcount=32"]]:
            expected = self.call(self.build(*FROM_PTX, "--no-compress", *flags))
            for mode in ["LAZY", "EAGER"]:
                with self.subTest(flags=flags, mode=mode):
                    self.call(self.make_too_new("program"), status=1, CUDA_MODULE_LOADING=mode)
                    output, errors = self.through("./newer", CUDA_MODULE_LOADING=mode)
                    self.assertEqual(output, expected)
                    self.assertRegex(errors, r"\Acuload: \S*/newer is PTX 9.9, .*\n\Z")
        self.assertIn("makes no repair", self.through("./newer", flags=("--explain-only",), status=1)[1])

    def test_modules_and_links_are_repaired(self) -> None:
        self.write("new.ptx", module(kernel("one", 41), version="9.9"))
        self.write("marked.ptx", "\ufeff" + module(kernel("one", 41)))
        for way in ["need('cuModuleLoad', 'new.ptx')", "need('cuModuleLoadData', read('marked.ptx'))", "link('new.ptx')",
                    "need('cuLibraryGetModule', library('marked.ptx'))"]:
            with self.subTest(way=way):
                output, errors = self.through(*self.python(f"print(run(need('cuModuleGetFunction', {way}, 'one')))"))
                self.assertEqual((output, len(errors.splitlines())), ("41\n", 1), errors)

    def test_a_program_for_another_gpu_is_explained(self) -> None:
        for flags, mode in [([], "LAZY"), ([], "EAGER"), (["-rdc=true"], "LAZY")]:
            program = self.build("-gencode", "arch=compute_75,code=sm_75", *flags)
            output, errors = self.through(program, status=1, CUDA_MODULE_LOADING=mode)
            self.assertEqual(output, self.call(program, status=1, CUDA_MODULE_LOADING=mode))
            self.assertRegex(errors, r"(?s)cuload: \S*/program: no code in it runs on device 0.*sm_75.*hint: ")
            self.assertEqual(errors.count("no code in it"), 1)

    def test_failures_keep_their_result_and_get_their_cause(self) -> None:
        self.write("bad.ptx", module(kernel("one", 1, "frobnicate;"), kernel("two")))
        ways = {"get('cuModuleLoadData', read('bad.ptx'))[0]": r":7: .*frobnicate.*ptxas",
                "get('cuLibraryGetKernel', library('bad.ptx'), 'one')[0]": r":7: .*frobnicate.*ptxas",
                "link('bad.ptx')": r":7: .*frobnicate.*ptxas",
                f"link('{KERNELS}/caller.ptx')": "defin",
                f"get('cuLibraryGetKernel', library('{KERNELS}/basic_sm80.cubin'), 'one')[0]": "no code in it runs",
                "get('cuModuleLoadData', b'__global__ void one() {}')[0]": "source"}
        for way, cause in ways.items():
            with self.subTest(way=way):
                program = self.python(f"print({way})")
                output, errors = self.through(*program)
                self.assertEqual(output, self.call(*program))
                self.assertRegex(errors, "(?s)" + cause)
