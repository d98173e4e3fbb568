// Parameters, attributes and launch shapes.
#include <cooperative_groups.h>

struct alignas(64) Wide {
    long long a, b;
};

// Before CUDA 12.1 a kernel's parameters end at 4 KiB.
constexpr int large_count = __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ > 1200 ? 2000 : 1000;

struct Large {
    int values[large_count];
};

__device__ unsigned arrivals;

extern "C" __global__ void nothing() {}
extern "C" __global__ void mixed(double* out, char c, double d, short s, float f, size_t n) {
    *out = c + d + s + f + n;
}
extern "C" __global__ void over_aligned(char c, Wide wide, long long* out) { *out = c + wide.a + wide.b; }
extern "C" __global__ void large(Large large, int* out) { *out = large.values[large_count - 1]; }
extern "C" __global__ void __launch_bounds__(64) bounded(int* out) { out[threadIdx.x] = 1; }
extern "C" __global__ void fault() { *static_cast<volatile int*>(nullptr) = 1; }

extern "C" __global__ void shape(unsigned* out) {
    const unsigned sizes[] = {gridDim.x, gridDim.y, gridDim.z, blockDim.x, blockDim.y, blockDim.z};
    for (int i = 0; i < 6; ++i) out[i] = sizes[i];
}

extern "C" __global__ void spin(long long cycles) {
    for (const long long start = clock64(); clock64() - start < cycles;) {
    }
}

extern "C" __global__ void last_shared(int* out, int count) {
    extern __shared__ volatile int tile[];
    tile[count - 1] = count;
    *out = tile[count - 1];
}

extern "C" __global__ void cluster_size(unsigned* out) {
#if __CUDA_ARCH__ >= 900
    *out = cooperative_groups::this_cluster().num_blocks();
#endif
}

extern "C" __global__ void meet(unsigned* out) {
    if (threadIdx.x == 0) atomicAdd(&arrivals, 1);
    cooperative_groups::this_grid().sync();
    if (threadIdx.x == 0) out[blockIdx.x] = arrivals;
}
