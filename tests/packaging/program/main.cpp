// Uses the device code of front.cu and back.cu, however they were linked in.
#include <cstdio>
#include <cuload/program.hpp>

void launch_front(float* out);  // NOLINT(misc-use-internal-linkage): it is in front.cu

// Relocatable code names its files. Other code has only the kernels to go by.
#ifndef ENDING
#define ENDING ""
#endif

// NOLINTNEXTLINE(bugprone-exception-escape)
int main() try {
    const auto& program = cuload::this_program();
    const float value = 2.5F;
    const cuload::Buffer<float> out{1};
    program.write("cfg::gain", &value, sizeof value, 2 * sizeof value);
    launch_front(out);
    program.kernel<void(int)>("back")({}, 5);
    std::printf("out %g, calls %d and %d", out.read().front(), program.global<int>("front" ENDING ":calls").read(),
                program.global<int>("back" ENDING ":calls").read());
    if (const auto tally = program.find_global<int>("tally"))
        std::printf(", tally %d", ++*tally->address() + tally->read());

    // From device memory, and through a plugin that imports it.
    program.write("gain", out.data(), sizeof value);
    const cuload::Image importer = cuload::compile("extern __device__ int calls; __global__ void run() { calls = 7; }",
                                                   "importer.cu", {.output = cuload::Format::ptx, .relocatable = true});
    cuload::Module::load(importer, {.imports = {{"calls", program.global<int>("back" ENDING ":calls")}}})
        .kernel<void()>("run")({});
    std::printf(", gain %g, imported %d\n", program.global<float[4]>("gain").read().front(),
                program.global<int>("back" ENDING ":calls").read());
} catch (const cuload::Error& error) {
    std::printf("%s: %s\n", std::string{to_string(error.cause())}.c_str(), error.what());
}
