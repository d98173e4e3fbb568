#pragma once

#include <cuload/error.hpp>
#include <cuload/kernel.hpp>

namespace cuload::detail {

/// What the device and the kernel allow.
struct LaunchLimits {
    Dim max_grid{};
    Dim max_block{};
    int max_threads = 0;
    /// Static and dynamic together.
    std::size_t max_shared_bytes = 0;
    KernelAttributes kernel{};
    bool supports_clusters = false;
    int max_cluster_blocks = 0;
    std::optional<Dim> required_block{};
    bool needs_cluster = false;
    /// From `__cluster_dims__`.
    std::optional<Dim> required_cluster{};
    bool grid_counts_clusters = false;
    /// A tile kernel, or one that the image does not describe, whose grid and block only the driver can judge.
    bool driver_decides = false;
    /// How many blocks can be resident at once, for a cooperative launch.
    std::optional<std::int64_t> resident_blocks{};
    bool foreign_stream = false;
};

/// Throws if the launch breaks a limit.
void check_launch(std::string_view kernel, const Launch& launch, const LaunchLimits& limits);

/// Names the limit that a refused launch broke. `result` is the driver's, or 0 if it was never asked.
Error explain_launch_failure(std::string_view kernel, const Launch& launch, const LaunchLimits& limits, int result);

}  // namespace cuload::detail
