"""A source means what nvcc says it means, whichever compiler cuload takes."""

import os
import random
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import NVCC, TARGET, Case

SEEDS = int(os.environ.get("CULOAD_TEST_SEEDS", "8"))
STAND_INS = (Path(__file__).parents[2] / "lib/jit/source/stand_ins.cpp").read_text()
PRELUDE = """template <class A, class B> struct same { enum { value = 0 }; };
template <class A> struct same<A, A> { enum { value = 1 }; };
template <class T> __global__ void take(T*) {}
struct Empty {};
"""
INTEGERS = [f"{sign}int{kind}_t" for sign in ("", "u")
            for kind in ["ptr", "max", *(f"{least}{bits}" for least in ("", "_least", "_fast") for bits in (8, 16, 32, 64))]]
LIMITS = [*(name[:-2].upper() + "_MAX" for name in INTEGERS), *(name[:-2].upper() + "_MIN" for name in INTEGERS if name[0] == "i"),
          "SIZE_MAX", "PTRDIFF_MAX", "PTRDIFF_MIN", "INT8_C(1)", "UINT16_C(1)", "UINT32_C(1)", "INT64_C(1)", "UINT64_C(1)", "UINTMAX_C(1)",
          *re.findall(r'[";]((?:FLT|DBL|M|HUGE|S?CHAR|UCHAR|U?SHRT|U?INT|U?L?LONG)_[A-Z_0-9]+|INFINITY|NAN) ', STAND_INS)]
SCALARS = ["char", "short", "int", "long", "float", "double", "bool", "float3", "float4", "double2", "size_t", "wchar_t", *INTEGERS]

# Each compiles under both compilers, and NVRTC gives it another meaning. N is a fresh name.
HAZARDS = [
    "struct N { char a; int b; } __attribute__((packed)); __device__ N N_v{1, 2};",
    "struct N { char a; } __align__(16); __device__ N N_v{1};",
    "struct [[gnu::packed]] N { char a; int b; }; __device__ N N_v{1, 2};",
    "struct N { char a; [[gnu::aligned(32)]] int b; }; __device__ N N_v{1, 2};",
    "struct N { [[no_unique_address]] Empty e; int b; }; __device__ N N_v{{}, 2};",
    "typedef int N __attribute__((vector_size(16))); __device__ int N_v = sizeof(N);",
    '#define N 1\n#pragma push_macro("N")\n#undef N\n#define N 2\n#pragma pop_macro("N")\n__device__ int N_v = N;',
    "#pragma pack(push, 1)\nstruct N { unsigned char a : 3, b : 6; int c; };\n#pragma pack(pop)\n__device__ N N_v{0, 63, 1};",
    "#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__\n__device__ int N = 1;\n#else\n__device__ int N = 2;\n#endif",
    "#define N __SIZEOF_POINTER__\n#if N == 8\n__device__ int N_v = 1;\n#endif",
    "#if defined(_WIN32)\n#elif !defined(__linux__) && 1\n__device__ int N = 1;\n#endif",
    "#ifndef RAND_MAX\n__device__ int N;\n#endif",
    "#if __has_include(<vector>)\n__device__ int N;\n#endif",
    "#ifdef __NVCC__\n__device__ int N;\n#endif",
    "enum N { N_a }; __device__ int N_v = same<__underlying_type(N), int>::value;",
    '__device__ int N = sizeof(L"\u00e9");',
    r'__device__ char N[] = "\u20ac";',
    "__device__ int N = sizeof(isnan(1.0f));",
    "#define NDEBUG\n#include <cassert>\ntemplate <class T> __device__ T N; __global__ void N_k() { assert(N<int>); }",
    "#include <cuda_fp16.h>\n#include <limits>\n__device__ int N = std::numeric_limits<__half>::digits;",
    "__device__ int N = sizeof(pow(1.0f, 2));",
    "#pragma nv_diag_suppress 1866\nstruct N { char a; int b; } __attribute__((packed)); __device__ N N_v{1, 2};",
]


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.types = list(SCALARS)
        self.count = 0

    def struct(self, name: str) -> str:
        pick = self.random.choice
        packing = pick([None, None, 1, 2, 4]) if self.packs else None
        members, values = [], []
        for i in range(self.random.randint(1, 5)):
            if not self.packs and self.random.random() < 0.4:
                members.append(f"{pick(['unsigned char', 'short', 'int', 'unsigned long'])} m{i} : {self.random.randint(2, 8)};")
                values.append("1")
                continue
            kind = pick(self.types)
            members.append(f"{pick(['', '', '', 'alignas(32) ', '__align__(16) ']) if not packing else ''}{kind} m{i}{pick(['', '', '[3]'])};")
            values.append("{1}" if kind in SCALARS else "{}")
        text = f"struct {pick(['', '', '__align__(32) '])}{name} {{ {' '.join(members)} static constexpr int count = {len(members)}; }};"
        if packing:
            text = f"#pragma pack(push, {packing})\n{text}\n#pragma pack(pop)"
        self.types.append(name)
        return f"{text}\n{pick(['__device__', '__constant__'])} {name} {name}_v{{{', '.join(values)}}};"

    def declaration(self) -> str:
        pick = self.random.choice
        self.count += 1
        name = f"n{self.count}"
        kind = pick(self.types)
        if self.random.random() < 0.4:
            return self.struct(name)
        if self.random.random() < 0.2:
            self.types.append(name)
            return f"enum {pick(['', 'class '])}{name} {pick(['', ': uint8_t', ': int64_t'])} {{ {name}_a = 3 }}; __device__ {name} {name}_v = {name}::{name}_a;"
        return pick([
            f"template __global__ void take<{kind}[{self.count}]>({kind} (*)[{self.count}]);",
            f"template <class T> __device__ T {name}[2]; __global__ void {name}_k({kind}* p) {{ *p = {name}<{kind}>[1]; }}",
            f"namespace {name} {{ constexpr int size = sizeof({kind}); __device__ char room[size]; }}",
            f"struct {name} : Empty {{ {kind} a; char b = 1; }}; struct {name}_d : {name} {{ char c; }}; __device__ int {name}_v = sizeof({name}_d);",
            f"__device__ int {name} = sizeof({pick(['fmax', 'atan2', 'fmod', 'hypot'])}({pick(['1.0f, 2', '1, 2.0f', '1.0f, 2.0f'])}));",
            f"#if INTPTR_MAX == INT64_MAX && defined(__CUDACC__)\n__device__ int {name} = sizeof(NULL);\n#endif",
            f"#ifndef __CUDACC_RTC__\n#ifdef __GNUC__\n#endif\n#endif\n#pragma GCC diagnostic push\nconst float {name} = 2;",
        ])

    def source(self, hazard: str = "") -> str:
        self.packs = self.random.random() < 0.5 or "pack" in hazard  # bitfields beside packing are a hazard themselves
        headers = self.random.sample(["cstdint", "stdint.h"], 1) + self.random.sample(["cmath", "cstddef", "cuda/std/cstdint", "cuda_fp16.h"], 2)
        self.random.shuffle(headers)
        parts = [self.declaration() for _ in range(25)]
        parts.insert(self.random.randrange(len(parts)), re.sub(r"\bN(?=\b|_)", "hazard", hazard))
        return "".join(f"#include <{name}>\n" for name in headers) + PRELUDE + "\n".join(parts) + "\n"


class Meaning(Case):
    def symbols(self, file: str) -> list[tuple]:
        image = self.report("inspect", file)["images"][0]
        variables = [(each["name"], each["size"], each.get("initial")) for each in image["variables"] if not each.get("internal")]
        return [*variables, *((each["symbol"], each["params"]) for each in image["kernels"])]

    def compare(self, name: str, source: str, ending: str = "ptx") -> str:
        """Gives the compiler that cuload took."""
        file = self.write(f"{name}.cu", source)
        self.call(NVCC, "-std=c++17", "-arch=sm_90", f"-{ending}", file, "-o", f"{name}.nvcc.{ending}")
        built = self.report("build", file, "--arch", "sm_90", "-o", f"{name}.{ending}")
        self.assertEqual(built["warnings"], [], source)
        self.assertEqual(self.symbols(f"{name}.{ending}"), self.symbols(f"{name}.nvcc.{ending}"), source)
        return self.compiler_of(file)

    def compiler_of(self, file: Path, *flags: str) -> str:
        return self.report("check", file, *TARGET, *flags)["route"][0].split()[0]

    def test_generated_sources_stay_on_nvrtc_and_mean_the_same(self) -> None:
        with ThreadPoolExecutor(2) as pool:
            used = pool.map(lambda seed: self.compare(f"s{seed}", Generator(seed).source(), ["ptx", "cubin"][seed % 2]), range(SEEDS))
            self.assertEqual(list(used), ["NVRTC"] * SEEDS)

    def test_each_hazard_goes_to_nvcc_or_is_warned_of_with_its_line(self) -> None:
        def try_one(seed: int) -> None:
            source = Generator(1000 + seed).source(HAZARDS[seed % len(HAZARDS)])
            self.assertEqual(self.compare(f"h{seed}", source), "nvcc", source)
            forced = ["build", f"h{seed}.cu", "--arch", "sm_90", "--compiler", "nvrtc", "-o", f"h{seed}.forced.ptx"]
            lines = [int(re.match(rf"h{seed}\.cu:(\d+): ", each)[1]) for each in self.report(*forced)["warnings"]]
            hazard = re.sub(r"\bN(?=\b|_)", "hazard", HAZARDS[seed % len(HAZARDS)]).split("\n")
            self.assertTrue(any(source.split("\n")[line - 1] in hazard for line in lines), source)
            if "numeric_limits<__half>" not in source or self.report("doctor")["toolkit"]["version"] != "12.6":  # its libcu++ knows no half
                self.assertNotEqual(self.symbols(f"h{seed}.forced.ptx"), self.symbols(f"h{seed}.ptx"), "it is no hazard")
            self.assert_refused([*forced, "--strict"], "compile_failed", f"h{seed}.cu:{lines[0]}")

        with ThreadPoolExecutor(2) as pool:
            list(pool.map(try_one, range(max(SEEDS, len(HAZARDS)))))

    def test_every_type_and_macro_of_the_stand_ins_is_the_hosts(self) -> None:
        self.assertGreater(len(LIMITS), 90)
        source = "".join(f"#include <c{name}>\n" for name in ("stdint", "limits", "float", "math", "stddef")) + PRELUDE
        for i, macro in enumerate(LIMITS):
            source += f"__device__ auto v{i} = {macro}; __global__ void k{i}(decltype({macro})) {{}}\n"
        source += "".join(f"__global__ void k_{name}(std::{name}, {name}*) {{}}\n" for name in INTEGERS)
        self.assertEqual(self.compare("all", source), "NVRTC")
        self.assertEqual(self.compare("beside", "#include <cuda/std/limits>\n#include <cuda_pipeline.h>\n" + source), "NVRTC")

    def test_every_macro_that_nvcc_defines_is_doubted_or_defined(self) -> None:
        listing = self.call(NVCC, "-std=c++17", "-arch=sm_90", "-E", "-Xcompiler=-dM", self.write("empty.cu", "\n"))
        names = re.findall(r"#define (\w+)", listing)
        self.assertGreater(len(names), 1500)
        # Only the first few doubts are listed, and the rest are counted.
        for_users = [name for name in names if not re.match(r"__(CUDA|cuda|NV|nv|DELETE|PTR|is|to)|_[A-Za-z]|is|to|cudaStream", name)]
        self.write("all.cu", "".join(f"#ifndef {name}\n__device__ int lacks_{name};\n#endif\n" for name in for_users))
        self.report("build", "all.cu", "--arch", "sm_90", "--compiler", "nvrtc", "-o", "all.ptx")
        lacking = [name.removeprefix("lacks_") for name, *_ in self.symbols("all.ptx")]
        self.write("lacking.cu", "".join(f"#ifdef {name}\n#endif\n" for name in lacking) + "__device__ int x;")
        warnings = self.report("build", "lacking.cu", "--arch", "sm_90", "--compiler", "nvrtc", "-o", "lacking.ptx")["warnings"]
        self.assertIn(f"lacking.cu has {len(lacking) - 8} more such lines", warnings)

    def test_nvidias_libraries_stay_on_nvrtc(self) -> None:
        file = self.write("a.cu", """#include <cstdint>
#include <cooperative_groups.h>
#include <cub/block/block_reduce.cuh>
#include <cuda/atomic>
__device__ uint64_t total;
__global__ void sum(const uint64_t* in) {
    __shared__ cub::BlockReduce<uint64_t, 64>::TempStorage room;
    const uint64_t part = cub::BlockReduce<uint64_t, 64>(room).Sum(in[cooperative_groups::this_grid().thread_rank()]);
    cuda::atomic_ref<uint64_t>(total) += part;
}""")
        report = self.report("check", file, *TARGET, "--require", "_Z3sumPKm", "--require", "_Z3sumPKy", "--require", "sum(const unsigned long long*)")
        self.assertEqual((report["route"][0].split()[0], report["warnings"]), ("NVRTC", []))

    def test_a_hazard_in_a_header_counts_only_where_the_header_is_read(self) -> None:
        self.write("inc/order.h", "#ifdef __linux__\n#endif\n")
        kernel = "\n__global__ void k() {}"
        self.assertEqual(self.compiler_of(self.write("a.cu", "#include <order.h>" + kernel), "-Iinc"), "nvcc")
        self.assertEqual(self.compiler_of(self.write("b.cu", "#define H <order.h>\n#include H" + kernel), "-Iinc"), "nvcc")
        self.assertEqual(self.compiler_of(self.write("c.cu", "#if 0\n#include <order.h>\n#endif // __linux__" + kernel), "-Iinc"), "NVRTC")

    def test_source_that_only_nvrtc_takes_still_compiles_with_a_warning(self) -> None:
        file = self.write("a.cu", "#include <cstdint>\n__device__ uint64_t n;\n__global__ void k() { atomicAdd(&n, 1); }")
        self.assertIn("a.cu:3: this compiles only if int64_t is long long", "".join(self.report("check", file, *TARGET)["warnings"]))
        self.assert_refused(["check", file, *TARGET, "--strict"], "compile_failed", "a.cu:3", "atomicAdd")

    def test_a_host_call_is_reported_only_where_device_code_is_made_of_it(self) -> None:
        self.write("a.cu", """#include <algorithm>
template <class T> struct Unused { __host__ __device__ int f() { return std::max(1, 2); } };
__host__ __device__ float top(float a) { return std::max(a, 1.0f); }
__global__ void k(float* p) { *p = top(*p); }""")
        for flags in ([], ["--nvrtc=-w"]):
            (warning,) = self.report("check", "a.cu", *TARGET, *flags)["warnings"]
            self.assertRegex(warning, r"a\.cu:3: top calls the host function .*max.*--expt-relaxed-constexpr")
        self.assert_refused(["check", "a.cu", *TARGET, "--strict"], "compile_failed", "a.cu:3")
        self.assertEqual(self.report("check", "a.cu", *TARGET, "--strict", "--nvrtc=--expt-relaxed-constexpr")["warnings"], [])

    def test_a_call_of_the_c_library_is_reported_and_a_shared_barrier_is_not(self) -> None:
        self.write("a.cu", """#include <cstring>
#include <cuda/barrier>
__host__ __device__ int length(const char* text) { return strlen(text); }
__global__ void k(char* p) { __shared__ cuda::barrier<cuda::thread_scope_block> meet; init(&meet, 1); *p = length(p); }""")
        (warning,) = self.report("check", "a.cu", *TARGET)["warnings"]
        self.assertIn("a.cu:3: length calls the host function strlen", warning)

    def test_a_kernel_stores_the_hosts_nan(self) -> None:
        self.write("a.cu", "#include <cmath>\n__global__ void k(float* p) { *p = NAN; }")
        self.report("build", "a.cu", "--arch", "sm_90", "--compiler", "nvrtc", "-o", "a.ptx")
        self.assertRegex((self.folder / "a.ptx").read_text(), f"{0x7FC00000}|7FC00000")

    def test_a_constant_that_a_kernel_reads_from_memory_stays(self) -> None:
        self.write("a.cu", "#define ON_GPU __device__\nconstexpr int gone = 1;\nON_GPU const int kept = 2;\n"
                           "const int table[] = {1, 2, 3};\n__global__ void k(int* p) { *p = table[*p] + gone + kept; }")
        self.report("build", "a.cu", "--arch", "sm_90", "-o", "a.cubin")
        self.assertEqual([each[0] for each in self.symbols("a.cubin")], ["kept", "table", "_Z1kPi"])

    def test_a_specific_target_is_taken_for_a_load_and_named_otherwise(self) -> None:
        self.write("a.cu", '__global__ void w() { asm volatile("wgmma.fence.sync.aligned;"); }')
        for compiler in ("nvrtc", "nvcc"):
            self.assertIn("sm_90a", self.report("check", "a.cu", *TARGET, "--compiler", compiler)["route"][0])
            refusal = self.report("build", "a.cu", "--arch", "sm_90", "--compiler", compiler, "-o", "a.cubin", status=1)
            self.assertIn("sm_90a", refusal["hint"])
            self.assertNotRegex(refusal["message"], r"a\.cu:\d\d")
