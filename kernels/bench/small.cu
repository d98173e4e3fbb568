// The small module of the benchmark: 64 separate constants, a counter and a kernel.
struct Constant {
    float values[4];
};

#define EIGHT(X, row) X(row##0) X(row##1) X(row##2) X(row##3) X(row##4) X(row##5) X(row##6) X(row##7)
#define CONSTANTS(X) EIGHT(X, a) EIGHT(X, b) EIGHT(X, c) EIGHT(X, d) EIGHT(X, e) EIGHT(X, f) EIGHT(X, g) EIGHT(X, h)

#define DEFINE(name) __constant__ Constant name;
CONSTANTS(DEFINE)

__device__ unsigned counter;

extern "C" __global__ void touch(float* out, int index) {
    if (index >= 0) *out = a0.values[index] + h7.values[counter++ % 4];
}

#ifndef __CUDACC_RTC__
// The benchmark also links this file, as a program that uses cudaMemcpyToSymbol would.
#define ADDRESS(name) &name,
extern const void* const runtime_symbols[64] = {CONSTANTS(ADDRESS)};
#endif
