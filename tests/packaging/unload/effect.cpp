// A library with static cuload in it, which uses whatever keeps state, starts a thread or gives the driver a callback.
#include <cuload/cuload.hpp>

#ifndef EDITION
#define EDITION 0
#endif

extern "C" int edition(const char* ptx, bool in_full) {
    const cuload::Module module = cuload::Module::load(ptx);
    const cuload::Buffer<float> buffer{4};
    module.kernel<void(float*)>("run")({}, buffer);
    module.global<float[4]>("gain").write_async({1, 2, 3, 4}, nullptr);
    cuload::Plugin plugin{ptx};
    plugin.poll();
    if (in_full) {
        static const cuload::Plugin until_closed{ptx};
        cuload::Module::load(
            cuload::compile("__global__ void k() {}", "k.cu", {.output = cuload::Format::ptx, .cache = false}),
            {.on_demand = true})
            .prefetch();
    }
    return EDITION + module.global<int>("launches").read();
}
