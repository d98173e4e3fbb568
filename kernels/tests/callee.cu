__device__ float offset = 100.0f;
// No kernel reads it, which must not be a reason to drop it.
__device__ int host_only = 11;

extern "C" __device__ float store_value(float x) { return 0.5f * x; }
