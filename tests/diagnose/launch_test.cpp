#include "diagnose/launch_errors.hpp"
#include "harness/harness.hpp"

TEST_CASE("a refused launch names the limit that it broke") {
    detail::LaunchLimits limits{.max_grid = {2147483647, 65535, 65535},
                                .max_block = {1024, 1024, 64},
                                .max_threads = 1024,
                                .max_shared_bytes = 100'000,
                                .kernel = {.registers = 128, .max_threads_per_block = 512, .static_shared_bytes = 1000},
                                .supports_clusters = true,
                                .max_cluster_blocks = 8,
                                .resident_blocks = 264};
    const auto expect = [&](const Launch& launch, Phrases phrases) {
        expect_error(detail::explain_launch_failure("k", launch, limits, 1), Cause::invalid_launch, phrases);
    };
    expect({.grid = -1}, {"grid.x is -1"});
    expect({.block = {1, 1, 65}}, {"block.z is 65", "64"});
    expect({.block = {64, 32}}, {"2048", "1024"});
    expect({.block = 1024}, {"limit of 512", "128 registers"});
    expect({.shared_bytes = 99'001}, {"99001", "1000 of static", "100000"});
    expect({.grid = 6, .cluster = 4}, {"not a multiple"});
    expect({.grid = 265, .cooperative = true}, {"265", "264"});
    expect({.grid = 265}, {"CUDA_ERROR_INVALID_VALUE", "launch attributes"});
    limits.required_cluster = 2;
    expect({.grid = 4, .cluster = 4}, {"compiled for 2 x 1 x 1"});
    expect({.grid = 3}, {"not a multiple"});
    limits.grid_counts_clusters = true;
    CHECK_NOTHROW(detail::check_launch("k", {.grid = 3}, limits));
    limits.supports_clusters = false;
    expect({.grid = 2, .cluster = 2}, {"sm_90"});
}

TEST_CASE("a refused launch names the block, the cluster or the stack that the kernel needs") {
    const auto refusal = [](const Launch& launch, const std::function<void(detail::LaunchLimits&)>& change) {
        detail::LaunchLimits limits{.max_grid = {99, 99, 99},
                                    .max_block = {999, 999, 64},
                                    .max_threads = 999,
                                    .kernel = {.max_threads_per_block = 999},
                                    .supports_clusters = true,
                                    .max_cluster_blocks = 8};
        change(limits);
        return detail::explain_launch_failure("k", launch, limits, 1);
    };
    expect_error(refusal({.block = 256}, [](auto& limits) { limits.required_block = 128; }), Cause::invalid_launch,
                 {"256 x 1 x 1", "128 x 1 x 1"});
    expect_error(refusal({}, [](auto& limits) { limits.needs_cluster = true; }), Cause::invalid_launch,
                 {"Launch::cluster"});
    expect_error(refusal({}, [](auto& limits) { limits.kernel.local_bytes = 1 << 20; }), Cause::invalid_launch,
                 {"1048576", "524288"});
}
