extern "C" __device__ float store_value(float);
extern __device__ float offset;

extern "C" __global__ void run(float* out) { *out = store_value(*out) + offset; }
