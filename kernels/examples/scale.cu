// The kernel of the example in C.
__constant__ float factor = 1.0f;
__device__ float samples[4];

extern "C" __global__ void scale(float* values, int count) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) values[i] = values[i] * factor;
}
