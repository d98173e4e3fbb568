// An ordinary CUDA program, in which four threads launch one kernel until you press Enter.
// Edit `formula` and save while it runs. The value changes, and the count goes on.
#include <atomic>
#include <chrono>
#include <cstdio>
#include <thread>
#include <vector>

__constant__ float input;
__device__ float value;
__device__ unsigned long long count;

__device__ float formula(float x) { return x * 2; }

__global__ void step() {
    value = formula(input);
    atomicAdd(&count, 1);
}

int main() {
    const float ten = 10;
    if (cudaMemcpyToSymbol(input, &ten, sizeof ten) != cudaSuccess) return std::puts("there is no GPU"), 1;

    std::atomic<bool> running{true};
    std::atomic<unsigned long long> launches{0};
    std::vector<std::thread> threads;
    for (int i = 0; i < 4; ++i) {
        threads.emplace_back([&] {
            for (; running; ++launches) {
                step<<<1, 1, 0, cudaStreamPerThread>>>();
                cudaStreamSynchronize(cudaStreamPerThread);
            }
        });
    }
    threads.emplace_back([&] {
        for (float shown = 0, now = 0; running; shown = now) {
            std::this_thread::sleep_for(std::chrono::milliseconds{20});
            cudaMemcpyFromSymbol(&now, value, sizeof now);
            if (now != shown) std::printf("the value is %g\n", now);
            std::fflush(stdout);
        }
    });
    std::getchar();
    running = false;
    for (std::thread& thread : threads) thread.join();

    unsigned long long counted = 0;
    cudaMemcpyFromSymbol(&counted, count, sizeof counted);
    std::printf("%llu launches, and the kernels counted %llu\n", launches.load(), counted);
    return counted == launches ? 0 : 1;
}
