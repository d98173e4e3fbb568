#include <cuload/layout.cuh>

#include "settings.h"

__constant__ Settings settings;
CULOAD_LAYOUT(settings, factor, offset);

__global__ void apply(float* values, int count) {
    if (threadIdx.x < count) values[threadIdx.x] = values[threadIdx.x] * settings.factor + settings.offset;
}
