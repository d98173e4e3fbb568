__global__ void child(float* out) { *out = 5.0f; }

extern "C" __global__ void run(float* out) { child<<<1, 1>>>(out); }
