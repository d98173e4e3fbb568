// Moments at which a program could tell that its kernels lie in libraries of their own. The argument chooses one.
#include <cuda.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <string>
#include <utility>

__device__ int setting;

template <int K>
__global__ void step(float* p) {
    for (int i = 0; p != nullptr && i < K; ++i) p[i] = logf(p[i + 1]) + sinf(p[i]);
}

__global__ void waits(const volatile int* flag, int* seen) {
    for (const long long start = clock64(); *flag == 0 && clock64() - start < 4'000'000'000LL;) {
    }
    *seen = *flag;
}

template <int... K>
void launch_first(int count, std::integer_sequence<int, K...> /*all*/) {
    for (const auto kernel : {step<K>...}) {
        if (count-- > 0) kernel<<<1, 1>>>(nullptr);
    }
}

void fork_while_compiling_ahead() {
    launch_first(9, std::make_integer_sequence<int, 96>{});
    for (int i = 0; i < 100; ++i) {
        if (fork() == 0) alarm(5), std::exit(0);
        usleep(2000);
    }
    for (int status = 0; wait(&status) > 0;) std::printf("%d ", status);
}

void ask_for_a_variable_while_a_kernel_waits() {
    int* pair = nullptr;
    void* address = nullptr;
    cudaMallocHost(&pair, 2 * sizeof *pair);
    pair[0] = pair[1] = 0;
    waits<<<1, 1>>>(&pair[0], &pair[1]);
    cudaGetSymbolAddress(&address, setting);
    pair[0] = 1;
    cudaDeviceSynchronize();
    std::printf("seen %d", pair[1]);
}

CUmodule module_from_a_graph() {
    cudaStream_t stream = nullptr;
    cudaGraph_t graph = nullptr;
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    step<1><<<1, 1, 0, stream>>>(nullptr);
    cudaStreamEndCapture(stream, &graph);
    CUgraphNode node = nullptr;
    std::size_t count = 1;
    CUDA_KERNEL_NODE_PARAMS launch{};
    CUmodule module = nullptr;
    cuGraphGetNodes(graph, &node, &count);
    cuGraphKernelNodeGetParams(node, &launch);
    cuFuncGetModule(&module, launch.func);
    return module;
}

void use_a_green_context() {
    CUdevResource all{};
    CUdevResourceDesc description = nullptr;
    CUgreenCtx green = nullptr;
    CUcontext context = nullptr;
    cudaKernel_t kernel = nullptr;
    CUlibrary library = nullptr;
    CUmodule module = nullptr;
    cudaGetKernel(&kernel, step<1>);
    cuKernelGetLibrary(&library, kernel);
    cuDeviceGetDevResource(0, &all, CU_DEV_RESOURCE_TYPE_SM);
    cuDevResourceGenerateDesc(&description, &all, 1);
    cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
    cuCtxFromGreenCtx(&context, green);
    cuCtxPushCurrent(context);
    std::printf("%d ", cuLibraryGetModule(&module, library));
    cuCtxPopCurrent(&context);
    cuGreenCtxDestroy(green);
}

void list(CUmodule module) {
    CUfunction functions[128] = {};
    cuModuleEnumerateFunctions(functions, 128, module);
    const char* name = nullptr;
    for (CUfunction each : functions) {
        if (each != nullptr && cuFuncGetName(&name, each) == CUDA_SUCCESS) std::puts(name);
    }
}

int main(int /*count*/, char** arguments) {
    const std::string corner = arguments[1];
    if (corner == "fork") fork_while_compiling_ahead();
    if (corner == "wait") ask_for_a_variable_while_a_kernel_waits();
    CUmodule module = module_from_a_graph();
    if (corner == "green") use_a_green_context();
    if (corner == "order") list(module);
    CUdeviceptr address = 0;
    return cuModuleGetGlobal(&address, nullptr, module, "setting") != CUDA_SUCCESS || cudaGetLastError() != cudaSuccess;
}
