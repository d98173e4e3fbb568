#include "shared.cuh"

static __global__ void in_library(int* out) { *out = edition(); }

void launch_in_library(int* out) {
    in_library<<<1, BLOCK>>>(out);
    cudaStreamSynchronize(nullptr);
}
