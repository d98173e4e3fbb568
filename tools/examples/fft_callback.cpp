// cuFFT answers a misspelt callback name with "internal error" and no more. This compiles a store callback to
// LTO-IR, has cuload check its name first, and verifies the transform.
//
//     fft_callback [NAME]       try it with a misspelt name, such as storeScaled

#include <cuda_runtime_api.h>
#include <cufftXt.h>

#include <cmath>
#include <complex>
#include <cuload/cuload.hpp>
#include <numbers>

#include "example.hpp"

namespace {

using Complex = std::complex<float>;

constexpr int points = 256;

void check(cufftResult status) {
    if (status != CUFFT_SUCCESS) throw std::runtime_error{"cuFFT returned " + std::to_string(status)};
}

std::vector<Complex> inverse_on_gpu(const std::vector<Complex>& spectrum, const cuload::Image& callback,
                                    const std::string& name) {
    // cuFFT needs a current context, and cuload leaves none behind.
    if (cudaSetDevice(0) != cudaSuccess) throw std::runtime_error{"there is no usable GPU"};
    const cuload::Buffer<Complex> data{spectrum.size()};
    data.write(spectrum);
    const cuload::Buffer<float> scale{1};
    scale.fill(1.0F / points);

    cufftHandle plan = 0;
    void* callback_data = scale.data();
    std::size_t work_bytes = 0;
    check(cufftCreate(&plan));
    check(cufftXtSetJITCallback(plan, name.c_str(), callback.bytes().data(), callback.bytes().size(),
                                CUFFT_CB_ST_COMPLEX, &callback_data));
    check(cufftMakePlan1d(plan, points, CUFFT_C2C, 1, &work_bytes));
    auto* const values = reinterpret_cast<cufftComplex*>(data.data());
    check(cufftExecC2C(plan, values, values, CUFFT_INVERSE));
    std::vector<Complex> signal = data.read();
    check(cufftDestroy(plan));
    return signal;
}

void example(const std::vector<std::string>& arguments) {
    const std::string name = arguments.empty() ? "store_scaled" : arguments.front();
    const cuload::Image callback = cuload::compile_file(built_file("fft_callback.cu"), {.output = cuload::Format::lto});
    std::printf("found %s\n", cuload::require_symbol(callback, name).name.c_str());

    std::vector<Complex> spectrum(points);
    for (std::size_t k = 0; k < points; ++k) spectrum[k] = {static_cast<float>(k % 7), static_cast<float>(k % 3)};
    const std::vector<Complex> signal = inverse_on_gpu(spectrum, callback, name);

    for (std::size_t t = 0; t < points; ++t) {
        std::complex<double> expected;
        for (std::size_t k = 0; k < points; ++k) {
            expected += std::complex<double>{spectrum[k]} *
                        std::polar(1.0 / points, 2 * std::numbers::pi * static_cast<double>(k * t) / points);
        }
        if (std::abs(expected - std::complex<double>{signal[t]}) < 1e-5) continue;
        throw std::runtime_error{"the GPU and the CPU differ at point " + std::to_string(t)};
    }
    std::printf("all %d points of the normalised inverse transform match the CPU's\n", points);
}

}  // namespace

int main(int argc, char** argv) { return run_example(argc, argv, example); }
