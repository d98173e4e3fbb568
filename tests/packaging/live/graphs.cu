// Runs its kernel only through a graph. Each line of input says "capture", "replay" or both.
#include <cstdio>
#include <cstring>

#include "shared.cuh"

__device__ int seen;

__global__ void step() { seen = edition(); }

int main() {
    cudaStream_t stream = nullptr;
    if (cudaStreamCreate(&stream) != cudaSuccess) return std::puts("there is no GPU"), 0;
    cudaGraphExec_t executable = nullptr;
    for (char line[32]; std::fgets(line, sizeof line, stdin) != nullptr; std::fflush(stdout)) {
        if (std::strstr(line, "capture") != nullptr) {
            cudaGraph_t graph = nullptr;
            cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
            step<<<1, 1, 0, stream>>>();
            cudaStreamEndCapture(stream, &graph);
            cudaGraphInstantiate(&executable, graph, 0);
        }
        if (std::strstr(line, "replay") != nullptr) cudaGraphLaunch(executable, stream);
        cudaStreamSynchronize(stream);
        int value = 0;
        cudaMemcpyFromSymbol(&value, seen, sizeof value);
        std::printf("%d\n", value);
    }
}
