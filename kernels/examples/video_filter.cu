// A temporal blur: each output frame averages 18 taps, each from another input frame and position.
#include "video_filter.hpp"

__constant__ const float* input_frames[max_input_frames];
__constant__ float* output_frames[max_output_frames];
__constant__ const FilterParams* params;
__device__ float tap_offsets[2 * taps];

__global__ void blur(int frame_count) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    const int frame = blockIdx.z;
    if (x >= params->width || y >= params->height || frame >= frame_count) return;

    float sum = 0;
    for (int tap = 0; tap < taps; ++tap) {
        const int column = min(max(x + __float2int_rn(tap_offsets[2 * tap]), 0), params->width - 1);
        const int row = min(max(y + __float2int_rn(tap_offsets[2 * tap + 1]), 0), params->height - 1);
        sum += input_frames[(frame + tap) % params->input_frames][row * params->width + column];
    }
    output_frames[frame][y * params->width + x] = params->gain * sum / taps;
}
