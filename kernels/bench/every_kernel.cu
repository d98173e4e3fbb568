// A program that launches each of its 128 kernels once. They share nothing, so `cuload exec` compiles each by itself.
#include <cstdio>
#include <utility>

template <int K>
__global__ void mix(float* p) {
    float a[8];
#pragma unroll
    for (int j = 0; j < 8; ++j) a[j] = p[j];
#pragma unroll
    for (int j = 0; j < 24; ++j)
        a[j % 8] = expf(-fabsf(a[(j + K % 7 + 1) % 8])) + logf(fabsf(a[(j + 3) % 8]) + K + 1.5F) / (2 + a[j % 8]);
#pragma unroll
    for (int j = 0; j < 8; ++j) p[j] = a[j];
}

template <int... K>
void launch_all(float* p, std::integer_sequence<int, K...>) {
    const int each[] = {(mix<K><<<1, 1>>>(p), K)...};
    static_cast<void>(each);
}

int main() {
    float* p = nullptr;
    cudaMalloc(&p, 8 * sizeof *p);
    cudaMemset(p, 0, 8 * sizeof *p);
    launch_all(p, std::make_integer_sequence<int, 128>{});
    float result = 0;
    cudaMemcpy(&result, p, sizeof result, cudaMemcpyDefault);
    std::printf("%a\n", result);
    return cudaGetLastError();
}
