// Takes more than 32 registers, unless it is told not to.
extern "C" __global__ void hungry(volatile float* p) {
    float values[48];
#pragma unroll
    for (int i = 0; i < 48; ++i) values[i] = p[i];
#pragma unroll
    for (int i = 0; i < 48; ++i) p[i] = values[47 - i];
}
