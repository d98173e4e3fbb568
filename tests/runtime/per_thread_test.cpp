// As nvcc --default-stream per-thread compiles a file. The other tests in this program are not compiled so.
#define CUDA_API_PER_THREAD_DEFAULT_STREAM 1

#include <cuload/cuload.h>

#include "fake/clean.hpp"

FAKE_TEST("in a file with per-thread streams, a null stream is the thread's own") {
    static CUstream launched_on = nullptr;
    fake::change([](fake::State& state) {
        state.on_launch = [](const fake::Launched& each) { launched_on = each.config.hStream; };
    });
    const Module module = Module::load(built("basic.cubin"));
    const auto run = module.kernel<void(float*)>("run");
    run({}, nullptr);
    CHECK(std::exchange(launched_on, nullptr) == CU_STREAM_PER_THREAD);
    run({.stream = CU_STREAM_LEGACY}, nullptr);
    CHECK(std::exchange(launched_on, nullptr) == CU_STREAM_LEGACY);

    cuload_module* const code = cuload_module_load(built("basic.cubin").c_str(), nullptr, nullptr);
    cuload_kernel* const kernel = cuload_module_kernel(code, "run", nullptr);
    cuload_global* const global = cuload_module_global(code, "bias", nullptr);
    const cuload_launch launch = CULOAD_LAUNCH_INIT;
    float* out = nullptr;
    void* const arguments[] = {static_cast<void*>(&out)};
    const std::size_t size = sizeof out;
    CHECK(cuload_kernel_launch(kernel, &launch, arguments, &size, 1, nullptr));
    CHECK(launched_on == CU_STREAM_PER_THREAD);

    // Only the legacy stream cannot be captured, and a call that waits is refused in a capture.
    const auto bias = module.global<float>("bias");
    const float one = 1;
    fake::change([](fake::State& state) { state.capturing = true; });
    CHECK_REFUSED(bias.write(1, nullptr), invalid_argument, "captured");
    CHECK_REFUSED(module.write("bias", &one, sizeof one, 0, nullptr), invalid_argument, "captured");
    CHECK(!cuload_global_write(global, &one, sizeof one, 0, nullptr, nullptr));
    CHECK_NOTHROW(bias.write(1));
    fake::change([](fake::State& state) { state.capturing = false; });
    cuload_global_free(global);
    cuload_kernel_free(kernel);
    cuload_module_free(code);
}
