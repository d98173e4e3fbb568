// Variables of every shape, some with recorded layouts.
#include <cuload/layout.cuh>

struct Params {
    float gain;
    int mode;
    const float* source;
};

struct Light {
    float power;
    float4 colour;
};

struct Rgb {
    unsigned char r, g, b;
};

__constant__ Params params;
CULOAD_LAYOUT(params, gain, mode, source);

__constant__ Light light;
CULOAD_LAYOUT(light, power, colour);

namespace cfg {
__device__ float weights[8] = {0.5f, 0.25f};
CULOAD_LAYOUT(weights);
}  // namespace cfg

__constant__ Params unrecorded;
__constant__ float table[36];
__constant__ float after_table[4];
__constant__ void* frames[20];
__device__ Rgb pixels[37];
__device__ int large[1 << 19];
__device__ double precise = -2.5;
__device__ int negative = -7;
__device__ bool flags[3];
__device__ int* self_pointer = &negative;
__managed__ float shared_total[4];

extern "C" __global__ void apply(float* out) { *out = params.gain * table[params.mode] + cfg::weights[0]; }
extern "C" __global__ void follow(int index, float* out) { *out = *static_cast<float*>(frames[index]); }
extern "C" __global__ void accumulate() { shared_total[threadIdx.x] += 1; }
