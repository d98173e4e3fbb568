// For each line of input, prints the size of the clusters that a kernel ran in, which only an attribute gives.
#include <cooperative_groups.h>

#include <cstdio>

__device__ unsigned size;

__global__ void measure() { size = 1 * cooperative_groups::this_cluster().num_blocks(); }

int main() {
    int has_clusters = 0;
    cudaDeviceGetAttribute(&has_clusters, cudaDevAttrClusterLaunch, 0);
    if (has_clusters == 0) return std::puts("there are no clusters"), 0;
    cudaFuncSetAttribute(measure, cudaFuncAttributeRequiredClusterWidth, 2);
    cudaFuncSetAttribute(measure, cudaFuncAttributeRequiredClusterHeight, 1);
    cudaFuncSetAttribute(measure, cudaFuncAttributeRequiredClusterDepth, 1);
    cudaFuncSetAttribute(measure, cudaFuncAttributeClusterSchedulingPolicyPreference,
                         cudaClusterSchedulingPolicySpread);
    for (char line[32]; std::fgets(line, sizeof line, stdin) != nullptr; std::fflush(stdout)) {
        measure<<<4, 1>>>();
        unsigned seen = 0;
        cudaMemcpyFromSymbol(&seen, size, sizeof seen);
        std::printf("%u\n", seen);
    }
}
