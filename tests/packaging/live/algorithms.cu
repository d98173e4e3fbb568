// For each line of input, prints what a lambda gave through Thrust, and a functor through CUB.
#include <thrust/execution_policy.h>
#include <thrust/transform.h>

#include <cstdio>
#include <cub/device/device_reduce.cuh>

struct Add {
    __device__ int operator()(int a, int b) const { return a + b; }
};

int main() {
    constexpr int count = 100000;
    std::size_t room = 1 << 20;
    int* values = nullptr;
    void* scratch = nullptr;
    cudaMalloc(&values, (count + 1) * sizeof(int));
    cudaMalloc(&scratch, room);
    for (char line[32]; std::fgets(line, sizeof line, stdin) != nullptr; std::fflush(stdout)) {
        thrust::transform(thrust::device, values, values + count, values, [] __device__(int) { return 1; });
        cub::DeviceReduce::Reduce(scratch, room, values, values + count, count, Add{}, 0);
        int last[2] = {};
        cudaMemcpy(last, values + count - 1, sizeof last, cudaMemcpyDeviceToHost);
        std::printf("%d %d\n", last[0], last[1]);
    }
}
