// One of two files with a static of one name.
namespace cfg {
__constant__ float gain[4];
}
static __device__ int calls = 1;
#ifndef __clang__
__managed__ int tally = 3;
#endif

__global__ void front(float* out) {
    *out = cfg::gain[2];
    ++calls;
}

void launch_front(float* out) { front<<<1, 1>>>(out); }
