// What kernels rely on that a module gives them, for compiling on demand.
#include <cuda_fp16.h>

#include <cstdint>

__managed__ int tally = 3;
__constant__ float weights[4] = {1, 2, 3, 4};
__constant__ float lookup[2] = {5, 6};
__device__ const float* weights_at = weights;
__device__ float* heap;
__device__ cudaTextureObject_t texture;

struct Shape {
    __device__ virtual float area(float x) const = 0;
};
struct Square : Shape {
    __device__ float area(float x) const override { return x * x + lookup[0]; }
};
struct Circle : Shape {
    __device__ float area(float x) const override { return 3.14159f * x * x + static_cast<float>(tally); }
};
__device__ Shape* shape;

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2) + tally % 2; }

extern "C" __global__ void managed(float* out) {
    out[threadIdx.x] += static_cast<float>(atomicAdd(&tally, 0)) + lookup[1];
}
extern "C" __global__ void count(float* /*out*/) { atomicAdd(&tally, 1); }

extern "C" __global__ void aligned(float* out) {
    __shared__ char odd[3];
    extern __shared__ __align__(128) float wide[];
    odd[threadIdx.x % 3] = 1;
    wide[threadIdx.x] = out[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] =
        wide[63 - threadIdx.x] + odd[1] + static_cast<float>(reinterpret_cast<std::uintptr_t>(wide) % 1024);
}

extern "C" __global__ void sample(float* out) {
    out[threadIdx.x] += tex1Dfetch<float>(texture, static_cast<int>(threadIdx.x));
}

extern "C" __global__ void allocate(float* out) {
    if (threadIdx.x == 0) *(heap = static_cast<float*>(malloc(sizeof(float)))) = out[5];
}
extern "C" __global__ void release(float* out) {
    if (threadIdx.x != 0) return;
    out[0] = *heap;
    free(heap);
}

extern "C" __global__ void recurse(float* out) {
    out[threadIdx.x] += static_cast<float>(fibonacci(static_cast<int>(threadIdx.x % 6)));
}

extern "C" __global__ void construct(float* out) {
    if (threadIdx.x == 0) shape = out[0] == 12345.0f ? static_cast<Shape*>(new Square) : new Circle;
}
extern "C" __global__ void dispatch(float* out) { out[threadIdx.x] = shape->area(out[threadIdx.x] * 0.01f); }

extern "C" __global__ void through_pointer(float* out) { out[threadIdx.x] += weights_at[threadIdx.x % 4]; }
extern "C" __global__ void compare(float* out) { out[threadIdx.x] += weights_at == weights ? 100.0f : 0.0f; }
extern "C" __global__ void direct(float* out) { out[threadIdx.x] += weights[threadIdx.x % 4]; }

struct Halves {
    __half2 pair;
    int n;
};
__device__ __half2 halves;
extern "C" __global__ void add_halves(__half2* out, __half2 a, Halves b) { *out = __hadd2(__hadd2(a, b.pair), halves); }
