// An ordinary CUDA file, with host code and host headers. It knows nothing of cuload.
#include <stdexcept>
#include <vector>

namespace cfg {
__constant__ float rate = 0.0f;
__constant__ float edges[2];
}  // namespace cfg

__device__ unsigned steps;

/// One step of heat along a rod, with a thread for each cell.
__global__ void diffuse(float* cells) {
    const unsigned i = threadIdx.x;
    const float left = i == 0 ? cfg::edges[0] : cells[i - 1];
    const float right = i + 1 == blockDim.x ? cfg::edges[1] : cells[i + 1];
    const float loss = 0.0f;
    __syncthreads();
    cells[i] += cfg::rate * (left + right - 2.0f * cells[i]) - loss;
    if (i == 0) ++steps;
}

std::vector<float> step_once(std::vector<float> cells) {
    float* on_device = nullptr;
    const std::size_t bytes = cells.size() * sizeof(float);
    if (cudaMalloc(&on_device, bytes) != cudaSuccess) throw std::runtime_error{"cudaMalloc failed"};
    cudaMemcpy(on_device, cells.data(), bytes, cudaMemcpyHostToDevice);
    diffuse<<<1, static_cast<unsigned>(cells.size())>>>(on_device);
    cudaMemcpy(cells.data(), on_device, bytes, cudaMemcpyDeviceToHost);
    cudaFree(on_device);
    return cells;
}
