#pragma once

// Shared by the host and the device, so that the two cannot disagree.

constexpr int max_input_frames = 20;
constexpr int max_output_frames = 60;
constexpr int taps = 18;

struct FilterParams {
    int width;
    int height;
    int input_frames;
    float gain;
};
