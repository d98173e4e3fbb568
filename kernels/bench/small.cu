// The small module of the benchmark.
struct Constant {
    float values[4];
};

__constant__ Constant constants[64];
__device__ unsigned counter;

extern "C" __global__ void touch(float* out, int index) {
    if (index >= 0) *out = constants[index].values[counter++ % 4];
}
