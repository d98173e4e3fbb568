// Types of every shape that a layout is recorded of.
#include <cuload/layout.cuh>

namespace fx {
struct Light {
    float power;
    float3 colour;
};
CULOAD_TYPE_LAYOUT(Light, power, colour);
}  // namespace fx

struct Unlisted {
    int count;
    double weight;
    bool on;
    const float* source;
};

/// Its second member could lie at 1, 2 or 4, for all that a trial can tell.
struct Unsure {
    char first;
    alignas(4) char second;
    double third;
};

struct Awkward {
    struct Bits {
        int x : 3;
        int y : 5;
    } bits;
    struct Fixed {
        Fixed() = default;
        template <class T>
        __device__ constexpr Fixed(T value) : raw{value * 65536} {}
        int raw;
    };
    struct {
        Fixed fixed;
        int after;
    } holder;
    struct {
        float values[100];
    } large;
};

struct Scene {
    fx::Light lights[2];
    int3 size;
    Unlisted unlisted;
};

__constant__ Scene scene;
CULOAD_LAYOUT(scene, lights, size, unlisted);
__managed__ fx::Light key;
CULOAD_LAYOUT(key);
__device__ Scene partly;
CULOAD_LAYOUT(partly, size.y, unlisted.weight);
__device__ Unsure unsure;
CULOAD_LAYOUT(unsure);
__device__ Awkward awkward;
CULOAD_LAYOUT(awkward, bits, holder, large);

__global__ void lit(fx::Light light, float* out) { *out = light.power; }

extern "C" __global__ void shade(Unlisted unlisted, float* out) { *out = static_cast<float>(unlisted.count); }
CULOAD_LAYOUT(shade);
