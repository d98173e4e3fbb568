// The healthy module that most tests build, pack or damage in some way.
__constant__ float gain[4] = {1.5f, 2.5f, 3.5f, 4.5f};
__device__ int launches;
__device__ float bias = 0.25f;

extern "C" __global__ void run(float* out) {
    out[threadIdx.x] = gain[threadIdx.x % 4] + bias;
    if (threadIdx.x == 0) atomicAdd(&launches, 1);
}
