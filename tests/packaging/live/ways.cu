// For each line of input, launches in every way, and prints what the kernels wrote.
#include <cooperative_groups.h>
#include <cuload/live.h>

#include <cstdio>
#include <cstring>

#include "shared.cuh"

void launch_in_library(int* out);

struct Pair {
    int first, second;
};

__device__ int calls;
__managed__ int managed;
__constant__ Pair pair;

__global__ void plain(int* out) { *out = edition(); }
static __global__ void hidden(int* out) { *out = edition(); }
template <class T>
__global__ void generic(T* out) {
    *out = edition();
}
__global__ void together(int* out) {
    cooperative_groups::this_grid().sync();
    *out = edition();
}
__global__ void roomy(int* out) {
    extern __shared__ int room[];
    room[20000] = edition();
    __syncthreads();
    *out = room[20000 + threadIdx.x];
}
__global__ void __launch_bounds__(1024) bounded(int* out) { *out = edition(); }
__global__ void late(int* out) { *out = edition(); }
__global__ void stateful(int* out) {
    static int own;
    out[0] = ++calls;
    out[1] = ++managed;
    out[2] = ++own;
    out[3] = pair.second;
    out[4] = 0;  // for a variable that is added
}

int* out = nullptr;

void show(const char* name, int index = 0) {
    int value = 0;
    cudaDeviceSynchronize();
    cudaMemcpy(&value, out + index, sizeof value, cudaMemcpyDeviceToHost);
    cudaMemset(out + index, 0, sizeof value);
    std::printf("%s=%d ", name, cudaGetLastError() == cudaSuccess ? value : -1);
}

cudaGraphExec_t captured(cudaStream_t stream) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    plain<<<1, 1, 0, stream>>>(out);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&executable, graph, 0);
    return executable;
}

void launch_every_way(cudaStream_t stream) {
    void* arguments[] = {&out};
    plain<<<1, BLOCK>>>(out), show("plain");
    hidden<<<1, 1, 0, stream>>>(out), show("static");
    generic<<<1, 1>>>(out), show("template");
    cudaLaunchKernel(plain, 1, 1, arguments), show("direct");
    const cudaLaunchConfig_t config{1, 1, 0, stream, nullptr, 0};
    cudaLaunchKernelEx(&config, plain, out), show("ex");
    cudaLaunchCooperativeKernel(together, 2, 1, arguments), show("cooperative");
    roomy<<<1, 1, 90000>>>(out), show("roomy");
    launch_in_library(out), show("library");
    cudaGraphLaunch(captured(stream), stream), show("graph");
}

int main() {
    cudaStream_t stream = nullptr;
    if (cudaStreamCreate(&stream) != cudaSuccess) return std::puts("there is no GPU"), 0;
    cudaMalloc(&out, 8192);
    cudaMemset(out, 0, 8192);
    cudaFuncSetAttribute(roomy, cudaFuncAttributeMaxDynamicSharedMemorySize, 90000);
    cudaFuncSetAttribute(together, cudaFuncAttributeMaxDynamicSharedMemorySize, 40000);
    const cudaGraphExec_t first_graph = captured(stream);

    Pair next{};
    for (char line[32]; std::fgets(line, sizeof line, stdin) != nullptr; std::puts(""), std::fflush(stdout)) {
        if (std::strstr(line, "poll") != nullptr) std::printf("swapped=%d ", cuload_live_poll());
        if (std::strstr(line, "late") != nullptr) late<<<1, 1>>>(out), show("late");
        launch_every_way(stream);
        cudaGraphLaunch(first_graph, stream), show("first_graph");

        ++next.second;
        cudaMemcpyToSymbolAsync(pair, &next, sizeof next, 0, cudaMemcpyHostToDevice, stream);
        stateful<<<1, 1, 0, stream>>>(out);
        show("calls"), show("managed", 1), show("own", 2), show("constant", 3), show("added", 4);
        int by_host = 0;
        cudaMemcpyFromSymbol(&by_host, calls, sizeof by_host);

        int blocks = 0;
        cudaFuncAttributes attributes{};
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, bounded, 512, 0);
        cudaFuncGetAttributes(&attributes, bounded);
        bounded<<<1, 512>>>(out), show("bounded");
        std::printf("round=%d by_host=%d managed_by_host=%d fits=%d threads=%d", next.second, by_host, managed,
                    blocks > 0, attributes.maxThreadsPerBlock);
    }
}
