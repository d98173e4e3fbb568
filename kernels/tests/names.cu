// Symbols that the driver knows by other names than the source does.
namespace cfg {
__constant__ float gain[4];
namespace inner {
__device__ int depth = 3;
}
}  // namespace cfg

namespace other {
__constant__ float gain[2];
}

namespace {
__device__ int hidden = 5;
}

static __device__ int file_local = 7;
__managed__ int managed_total = 11;

template <class T>
__device__ T slot;

template <class T, int N>
__global__ void fill(T* out) {
    *out = slot<T> + N;
}
template __global__ void fill<float, 4>(float*);
template __global__ void fill<unsigned, 8>(unsigned*);

__global__ void twice(int* out) { *out = 2 * hidden++; }
__global__ void twice(const float* in, float* out, size_t i) { *out = 2 * in[i] + cfg::gain[i] + other::gain[i]; }
__global__ void scale(float* out, float factor) { *out *= factor; }

extern "C" __device__ __noinline__ int helper(int x) { return x + file_local++; }

extern "C" __global__ void run(float* out) {
    static int calls;
    *out = helper(calls++) + cfg::inner::depth + managed_total++;
}
