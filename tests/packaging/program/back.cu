static __device__ int calls = 100;

__global__ void back(int more) { calls += more; }
