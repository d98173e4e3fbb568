// Kernels that share all that kernels can, for compiling one at a time. The constants fill their whole bank.
#ifndef __CUDACC_RTC__
#include <cstdio>
#endif

using Step = float (*)(float);

__constant__ float coefficients[16000];
__constant__ int offsets[384] = {3, 1, 4, 1, 5};

__device__ float total = 1.0f;
__device__ float history[64];
__device__ float* cursor = &history[5];
__device__ const char* greeting = "sharing";
__shared__ float tile[64];

__device__ __noinline__ float curve(float x) { return sinf(x) * coefficients[15999] + x * coefficients[7]; }
__device__ __noinline__ float grow(float x) { return x * 1.25f + total; }
__device__ __noinline__ float shrink(float x) { return x / 3.0f - curve(x); }
__device__ __noinline__ float neighbour(int i) { return tile[(i + 1) % 64]; }

__device__ Step steps[2] = {grow, shrink};
__device__ Step chosen;

extern "C" __global__ void constants(float* out) {
    const int i = threadIdx.x;
    out[i] = coefficients[i * 253] * out[i] + offsets[i % 5] + offsets[383] + curve(out[i]);
}

extern "C" __global__ void globals(float* out) {
    history[threadIdx.x] = expf(out[threadIdx.x] * 0.01f);
    __syncthreads();
    out[threadIdx.x] += *cursor + greeting[threadIdx.x % 7];
    if (threadIdx.x == 0) total += history[63];
}

extern "C" __global__ void shared_memory(float* out) {
    extern __shared__ float dynamic[];
    tile[threadIdx.x] = out[threadIdx.x] * total;
    dynamic[threadIdx.x] = curve(out[threadIdx.x]);
    __syncthreads();
    out[threadIdx.x] = neighbour(threadIdx.x) - dynamic[63 - threadIdx.x];
}

extern "C" __global__ void choose(float* out) {
    if (threadIdx.x == 0) chosen = out[0] == 12345.0f ? grow : shrink;
}

extern "C" __global__ void pointers(float* out) {
    out[threadIdx.x] = chosen(steps[threadIdx.x % 2](out[threadIdx.x])) + (chosen == steps[1] ? 1000.0f : 0.0f);
}

extern "C" __global__ void prints(float* out) {
    if (threadIdx.x == 0) printf("%s %a %d\n", greeting, static_cast<double>(out[3]), offsets[2]);
}
