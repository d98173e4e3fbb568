#include <cuload/cuload.h>

#include "gpu/gpu.hpp"

GPU_TEST("C's occupancy and attributes are those of C++, and a queued write may come from the device") {
    const UserContext context;
    const Module theirs = Module::load(built("basic.ptx"), {.context = context});
    cuload_options* const options = cuload_options_new();
    REQUIRE(cuload_options_context(options, context, nullptr));
    cuload_module* const module = cuload_module_load(built("basic.ptx").c_str(), options, nullptr);
    CHECK(cuload_module_context(module, nullptr) == context);

    const AnyKernel expected = theirs.any_kernel("run");
    cuload_kernel* const run = cuload_module_kernel(module, "run", nullptr);
    cuload_attributes attributes = CULOAD_ATTRIBUTES_INIT;
    CHECK(cuload_kernel_attributes(run, &attributes, nullptr));
    CHECK(attributes.registers == expected.attributes().registers);
    Occupancy best;
    CHECK(cuload_kernel_best_occupancy(run, 1024, &best.grid, &best.block, nullptr));
    CHECK(best.grid == expected.best_occupancy(1024).grid);
    CHECK(best.block == expected.best_occupancy(1024).block);
    cuload_launch launch = CULOAD_LAUNCH_INIT;
    launch.grid[0] = launch.cluster[0] = 2;
    int clusters = 0;
    if (is_sm_90()) {
        CHECK(cuload_kernel_allow_large_clusters(run, nullptr));
        CHECK(cuload_kernel_max_active_clusters(run, &launch, &clusters, nullptr));
        CHECK(clusters == expected.max_active_clusters({.grid = 2, .cluster = 2}));
    }

    const Buffer<float> source{1, {.context = context}};
    source.fill(7);
    cuload_global* const bias = cuload_module_global(module, "bias", nullptr);
    float value = 0;
    CHECK(cuload_global_write_async(bias, source.data(), sizeof value, 0, nullptr, nullptr));
    CHECK(cuload_global_read(bias, &value, sizeof value, 0, nullptr, nullptr));
    CHECK(value == 7);
    cuload_global_free(bias);
    cuload_kernel_free(run);
    cuload_module_free(module);
    cuload_options_free(options);
}
