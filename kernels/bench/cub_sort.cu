// A program that has all the kernels of cub_algorithms.cu, and uses those of one sort.
#include <cstdio>
#include <vector>

#include "cub_algorithms.cu"

int main() {
    constexpr int count = 1 << 20;
    std::vector<unsigned> keys(count);
    for (unsigned i = 0; i < count; ++i) keys[i] = i * 2654435761U;
    unsigned* in = nullptr;
    cudaMalloc(&in, 2 * count * sizeof *in);
    cudaMemcpy(in, keys.data(), count * sizeof *in, cudaMemcpyDefault);

    void* room = nullptr;
    size_t bytes = 0;
    cub::DeviceRadixSort::SortKeys(room, bytes, in, in + count, count);
    cudaMalloc(&room, bytes);
    cub::DeviceRadixSort::SortKeys(room, bytes, in, in + count, count);
    cudaMemcpy(keys.data(), in + count, count * sizeof *in, cudaMemcpyDefault);

    unsigned hash = 0;
    for (const unsigned key : keys) hash = hash * 31 + key;
    std::printf("%u\n", hash);
    return cudaGetLastError();
}
