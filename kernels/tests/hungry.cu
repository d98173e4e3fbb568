// Takes more than 32 registers, unless it is told not to.
extern "C" __global__ void hungry(float* p) {
    float values[48];
    for (int i = 0; i < 48; ++i) values[i] = p[i * threadIdx.x];
    for (int i = 0; i < 48; ++i) p[i] = values[47 - i] * values[i];
}
