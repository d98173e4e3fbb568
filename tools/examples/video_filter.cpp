// A video filter that has moved from <<<>>> to shipped PTX, where cudaMemcpyToSymbol("name", ...) cannot reach.
// Its buffers and its stream still come from the runtime API.
//
//     video_filter [IMAGE]      any PTX, cubin or fatbin of kernels/examples/video_filter.cu

#include "video_filter.hpp"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cmath>
#include <cuload/cuload.hpp>
#include <memory>

#include "example.hpp"

namespace {

constexpr FilterParams settings{.width = 320, .height = 180, .input_frames = max_input_frames, .gain = 1.25F};
constexpr int frames_made = 24;
constexpr std::size_t pixels = std::size_t{settings.width} * settings.height;

using Offsets = float[taps][2];

void check(cudaError_t status) {
    if (status != cudaSuccess) throw std::runtime_error{cudaGetErrorString(status)};
}

template <class T>
auto to_device(const std::vector<T>& values) {
    void* memory = nullptr;
    check(cudaMalloc(&memory, values.size() * sizeof(T)));
    std::unique_ptr<T, decltype(&cudaFree)> owner{static_cast<T*>(memory), cudaFree};
    check(cudaMemcpy(memory, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
    return owner;
}

std::vector<float> filter_on_gpu(const cuload::Module& module, const std::vector<float>& video,
                                 const Offsets& offsets) {
    std::vector<float> result(frames_made * pixels);
    const auto input = to_device(video);
    const auto output = to_device(result);
    const auto params = to_device(std::vector{settings});
    cudaStream_t stream = nullptr;
    check(cudaStreamCreate(&stream));
    const std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)> stream_owner{stream, cudaStreamDestroy};

    std::vector<float*> inputs(max_input_frames);
    std::vector<float*> outputs(frames_made);
    for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] = input.get() + i * pixels;
    for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i] = output.get() + i * pixels;

    // Each of these four was a cudaMemcpyToSymbol. Now the name and the size are checked.
    module.global<const float* [max_input_frames]>("input_frames").write_async(inputs, stream);
    module.global<float* [max_output_frames]>("output_frames").slice(0, frames_made).write_async(outputs, stream);
    module.global<const FilterParams*>("params").write_async(params.get(), stream);
    module.global<float[36]>("tap_offsets").write_async(offsets, stream);

    const dim3 block{32, 8};
    const dim3 grid{(settings.width + 31) / 32, (settings.height + 7) / 8, frames_made};
    module.kernel<void(int)>("blur")({.grid = grid, .block = block, .stream = stream}, frames_made);

    check(cudaMemcpyAsync(result.data(), output.get(), result.size() * sizeof(float), cudaMemcpyDeviceToHost, stream));
    check(cudaStreamSynchronize(stream));
    return result;
}

float filter_on_cpu(const std::vector<float>& video, const Offsets& offsets, std::size_t index) {
    const auto frame = static_cast<long>(index / pixels);
    const auto x = static_cast<long>(index % settings.width);
    const auto y = static_cast<long>(index % pixels / settings.width);
    float sum = 0;
    for (long tap = 0; tap < taps; ++tap) {
        const long column = std::clamp(x + std::lrint(offsets[tap][0]), 0L, settings.width - 1L);
        const long row = std::clamp(y + std::lrint(offsets[tap][1]), 0L, settings.height - 1L);
        const long source = (frame + tap) % settings.input_frames;
        sum += video[static_cast<std::size_t>((source * settings.height + row) * settings.width + column)];
    }
    return settings.gain * sum / taps;
}

void example(const std::vector<std::string>& arguments) {
    const std::string image = arguments.empty() ? built_file("video_filter.ptx") : arguments.front();
    const auto module = cuload::Module::load(image);

    std::vector<float> video(max_input_frames * pixels);
    for (std::size_t i = 0; i < video.size(); ++i) video[i] = static_cast<float>(i * 2654435761U % 1000) / 1000;
    Offsets offsets;
    for (int tap = 0; tap < taps; ++tap) {
        offsets[tap][0] = 3 * std::cos(static_cast<float>(tap));
        offsets[tap][1] = 3 * std::sin(static_cast<float>(tap));
    }

    const std::vector<float> result = filter_on_gpu(module, video, offsets);
    for (std::size_t i = 0; i < result.size(); ++i) {
        if (std::abs(result[i] - filter_on_cpu(video, offsets, i)) < 1e-5F) continue;
        throw std::runtime_error{"the GPU and the CPU differ at pixel " + std::to_string(i)};
    }
    std::printf("%s: %d frames filtered on the GPU, and all %zu pixels match the CPU's\n", image.c_str(), frames_made,
                result.size());
}

}  // namespace

int main(int argc, char** argv) { return run_example(argc, argv, example); }
