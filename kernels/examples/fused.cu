// The fused bias and activation of tools/examples/train.py. Edit `activation` while the model trains.

// A number with its derivative, so that one function serves the forward and the backward pass.
struct Dual {
    float value;
    float slope = 0;
};

__device__ Dual operator+(Dual a, Dual b) { return {a.value + b.value, a.slope + b.slope}; }
__device__ Dual operator*(Dual a, Dual b) { return {a.value * b.value, a.slope * b.value + a.value * b.slope}; }
__device__ Dual sine(Dual x) { return {sinf(x.value), cosf(x.value) * x.slope}; }

__constant__ float frequency = 1;
__device__ unsigned passes;

// A straight line cannot fit the data. Try `sine(Dual{frequency} * x)`.
__device__ Dual activation(Dual x) { return x; }

__global__ void forward(const float* x, const float* bias, float* y, int width, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = activation({x[i] + bias[i % width], 1}).value;
    if (i == 0) ++passes;
}

__global__ void backward(const float* x, const float* bias, const float* dy, float* dx, int width, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) dx[i] = activation({x[i] + bias[i % width], 1}).slope * dy[i];
}
