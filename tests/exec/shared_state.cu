// Each way in which kernels share something with one another or with the host, before and after a reset.
#include <cassert>
#include <cstdio>
#include <thread>

__constant__ int gain = 2;
__device__ int total = 1;
__managed__ int seen;

using Function = int (*)(int);
__device__ __noinline__ int triple(int x) { return 3 * x; }
__device__ __noinline__ int square(int x) { return x * x; }
__device__ const char* tag() { return "the tag"; }
__device__ int& calls() {
    static int count = 0;
    return count;
}

extern "C" {
__global__ void alone(int* p) {
    extern __shared__ int staged[];
    staged[threadIdx.x] = 7;
    __syncthreads();
    if (threadIdx.x == 0) *p = staged[1] + static_cast<int>(100 * sinf(*p + 1e9F));
}
__global__ void prints(int* p) {
    assert(*p != 12345678);
    *p = square(*p);
    printf("%s %d\n", "printed", *p);
}
__global__ void hungry(volatile float* p) {
    float values[48];
#pragma unroll
    for (int i = 0; i < 48; ++i) values[i] = p[i];
#pragma unroll
    for (int i = 0; i < 48; ++i) p[i] = values[47 - i];
}
__global__ void scale(int* p) { total += *p * gain; }
__global__ void note() { seen += total; }
__global__ void choose(Function* f, int which) { *f = which != 0 ? triple : square; }
__global__ void apply(Function* f, int* p) { *p = (*f)(*p); }
__global__ void allocate(int** q) { *(*q = static_cast<int*>(malloc(4))) = 11; }
__global__ void release(int** q, int* p) { *p += **q, free(*q); }
__global__ void keep_tag(const char** q) { *q = tag(); }
__global__ void match_tag(const char** q, int* p) { *p += *q == tag() ? 1000 : 0; }
__global__ void count_once() { ++calls(); }
__global__ void count_again(int* p) { *p += 10000 * ++calls(); }
__global__ void captured(int* p) { *p += 100000; }
__global__ void unused(int* p) { *p = 0; }
}

void capture(int* p) {
    cudaStream_t stream = nullptr;
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t ready = nullptr;
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    captured<<<1, 1, 0, stream>>>(p);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&ready, graph);
    cudaGraphLaunch(ready, stream);
}

bool round(bool managed) {
    int* p = nullptr;
    void* slot = nullptr;
    cudaMalloc(&p, 4);
    cudaMalloc(&slot, 8);
    cudaMemset(p, 0, 4);
    cudaFuncSetAttribute(alone, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000);
    alone<<<1, 2, 60000>>>(p);
    scale<<<1, 1>>>(p);
    const int five = 5;
    cudaMemcpyToSymbol(gain, &five, sizeof five);
    scale<<<1, 1>>>(p);
    std::thread{[&] { prints<<<1, 1>>>(p); }}.join();
    choose<<<1, 1>>>(static_cast<Function*>(slot), 1);
    apply<<<1, 1>>>(static_cast<Function*>(slot), p);
    allocate<<<1, 1>>>(static_cast<int**>(slot));
    release<<<1, 1>>>(static_cast<int**>(slot), p);
    keep_tag<<<1, 1>>>(static_cast<const char**>(slot));
    match_tag<<<1, 1>>>(static_cast<const char**>(slot), p);
    count_once<<<1, 1>>>();
    count_again<<<1, 1>>>(p);
    capture(p);
    if (managed) note<<<1, 1>>>();

    int value = 0;
    int sum = 0;
    cudaFuncAttributes attributes{};
    cudaFuncGetAttributes(&attributes, hungry);
    cudaMemcpy(&value, p, sizeof value, cudaMemcpyDefault);
    cudaMemcpyFromSymbol(&sum, total, sizeof sum);
    const cudaError_t error = cudaGetLastError();
    const int noted = managed && error == cudaSuccess ? seen : 0;
    std::printf("%d %d %d, %d registers, %s\n", value, sum, noted, attributes.numRegs, cudaGetErrorName(error));
    return error == cudaSuccess;
}

int main() { return round(true) && cudaDeviceReset() == cudaSuccess && round(false) ? 0 : 1; }
