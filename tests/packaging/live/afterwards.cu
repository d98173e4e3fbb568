// For each line of input, launches a kernel and adds it to a graph by hand. It launches another as it exits.
#include <cstdio>
#include <cstdlib>

#include "shared.cuh"

__device__ int seen;

__global__ void step() { seen = edition(); }
__global__ void farewell() { seen = -edition(); }

void print_seen() {
    int value = 0;
    cudaMemcpyFromSymbol(&value, seen, sizeof value);
    std::printf("%d\n", value);
    std::fflush(stdout);
}

int main() {
    cudaGraph_t graph = nullptr;
    if (cudaGraphCreate(&graph, 0) != cudaSuccess) return std::puts("there is no GPU"), 0;
    std::atexit([] { farewell<<<1, 1>>>(), print_seen(); });
    for (char line[32]; std::fgets(line, sizeof line, stdin) != nullptr; print_seen()) {
        step<<<1, 1>>>();
        cudaGraphNode_t node = nullptr;
        const cudaKernelNodeParams parameters{reinterpret_cast<void*>(step), 1, 1, 0, nullptr, nullptr};
        cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters);
    }
}
