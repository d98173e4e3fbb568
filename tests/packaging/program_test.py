"""this_program(), in each way that a program can be linked. Without a GPU, each must still build and start."""
import shutil
from pathlib import Path

from harness import BUILD, CXX, NVCC, Word, has_gpu, needs_gpu
from installed import Installed

RIGHT = "out 2.5, calls 2 and 105, tally 8, gain 2.5, imported 7\n"


class WithNvcc(Installed):
    def setUp(self) -> None:
        super().setUp()
        shutil.copytree(Path(__file__).parent / "program", self.folder, dirs_exist_ok=True)
        self.environment["LD_LIBRARY_PATH"] = f".:{self.library.parent}:{NVCC.parents[1] / 'lib'}:{self.environment.get('LD_LIBRARY_PATH', '')}"

    def nvcc(self, *arguments: Word, package: str = "cuload-program", status: int = 0, standard: int = 20) -> str:
        return self.call(NVCC, f"-std=c++{standard}", "-arch=sm_75", "-L", NVCC.parents[1] / "lib", *arguments, *self.flags(package), status=status)


class OwnProgram(WithNvcc):
    def assert_runs(self, program: str = "./app") -> None:
        said = self.call(program)
        self.assertTrue(said == RIGHT if has_gpu() else said.startswith("no_driver"), said)

    def test_a_lookup_needs_none_of_a_host_type_s_constructors(self) -> None:
        source = Path(__file__).parent / "host_types.cpp"
        self.call(CXX, "-std=c++20", source, *self.flags("cuload"), "-o", "app")
        self.nvcc("-x", "cu", source, "-o", "app", package="cuload")

    def test_stripped(self) -> None:
        self.nvcc("main.cpp", "front.cu", "back.cu", "-o", "app")
        self.call("strip", "--strip-all", "app")
        self.assert_runs()

    def test_from_a_shared_library_with_a_runtime_of_its_own(self) -> None:
        self.nvcc("-shared", "-Xcompiler", "-fPIC", "front.cu", "-o", "libfront.so")
        self.nvcc("main.cpp", "back.cu", "-L.", "-lfront", "-o", "app")
        self.assert_runs()

    def test_with_the_shared_runtime_and_the_host_compiler_s_link(self) -> None:
        self.nvcc("-c", "front.cu", "back.cu")
        runtime = next(NVCC.parents[1].glob("lib*/libcudart.so.*"))
        self.call(CXX, "-std=c++20", "main.cpp", "front.o", "back.o", runtime, *self.flags("cuload-program"), "-o", "app")
        self.assert_runs()

    def test_relocatable_through_cmake(self) -> None:
        self.call("cmake", "-B", "out", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={self.prefix}", f"-DCMAKE_CUDA_COMPILER={NVCC}",
                  f"-DCMAKE_CUDA_FLAGS=-L{NVCC.parents[1] / 'lib'}")
        self.call("cmake", "--build", "out")
        self.assert_runs("out/app")

    def test_without_the_link_target_the_build_says_so(self) -> None:
        for kind in ([], ["-shared", "-Xcompiler", "-fPIC"]):
            self.assertIn("needs_the_link_target_cuload_program", self.nvcc(*kind, "main.cpp", "front.cu", package="cuload", status=1))

    @needs_gpu
    def test_loading_the_program_s_own_file_is_refused_unless_it_is_from_bytes(self) -> None:
        self.write("own.cu", """#include <cstdio>
            #include <cuload/cuload.hpp>
            __device__ int own = 3;
            int main() {
                const cuload::Image image = cuload::Image::from_file("/proc/self/exe");
                try { cuload::Module::load(image); } catch (const cuload::Error& error) { std::puts(error.what()); }
                std::printf("own is %d", cuload::Module::load(cuload::Image::from_bytes(image.bytes())).global<int>("own").read());
            }""")
        self.nvcc("own.cu", "-o", "app", package="cuload")
        self.assertRegex(self.call("./app"), "(?s)second copy.*from_bytes.*own is 3")

    @needs_gpu
    def test_a_library_that_captured_a_launch_can_be_closed_before_its_graph_dies(self) -> None:
        self.write("inner.cpp", f'#include <cuload/cuload.hpp>\nextern "C" void queue(cuload::Stream stream) {{ cuload::Module::load('
                                f'"{BUILD}/kernels/launches.fatbin").kernel<void()>("nothing")({{.stream = stream}}); }}')
        self.write("outer.cu", """#include <dlfcn.h>
            #include <unistd.h>
            int main() {
                void* library = dlopen("./inner.so", RTLD_NOW);
                cudaStream_t stream; cudaGraph_t graph;
                cudaStreamCreate(&stream);
                cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
                reinterpret_cast<void (*)(cudaStream_t)>(dlsym(library, "queue"))(stream);
                if (cudaStreamEndCapture(stream, &graph) != cudaSuccess || dlclose(library) != 0) return 1;
                cudaGraphDestroy(graph);
                usleep(200000);
            }""")
        self.call(CXX, "-std=c++20", "-shared", "-fPIC", "inner.cpp", *self.flags("cuload"), "-o", "inner.so")
        self.call(NVCC, "-L", NVCC.parents[1] / "lib", "outer.cu", "-o", "outer")
        self.assertEqual(self.call("./outer"), "")
