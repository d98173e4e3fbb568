#include "diagnose/launch_errors.hpp"

#include "support/error.hpp"
#include "support/text.hpp"
#include "target/results.hpp"

namespace cuload::detail {
namespace {

struct Breach {
    std::string what;
    std::string hint;
};

std::string describe(const Dim& size) { return fmt::format("{} x {} x {}", size.x, size.y, size.z); }

/// Only for sizes that passed `out_of_bounds`, which cannot overflow.
std::int64_t volume(const Dim& size) { return size.x * size.y * size.z; }

std::optional<Breach> out_of_bounds(std::string_view field, const Dim& size, const Dim& most) {
    const std::int64_t values[] = {size.x, size.y, size.z};
    const std::int64_t limits[] = {most.x, most.y, most.z};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const std::string what = fmt::format("{}.{} is {}", field, "xyz"[axis], values[axis]);
        if (values[axis] < 1)
            return Breach{what + ", and must be at least 1",
                          "round the size up, and skip the launch when there is no work"};
        if (values[axis] > limits[axis]) {
            return Breach{fmt::format("{}, and the device's limit is {}", what, limits[axis]),
                          "spread the work over another dimension, or loop in the kernel"};
        }
    }
    return std::nullopt;
}

std::optional<Breach> block_breach(const Launch& launch, const LaunchLimits& limits) {
    const std::int64_t threads = volume(launch.block);
    const KernelAttributes& kernel = limits.kernel;
    if (const std::optional<Dim>& required = limits.required_block;
        required && launch.block != *required && !limits.driver_decides) {
        return Breach{fmt::format("the block is {}, but the kernel was compiled for {} (.reqntid)",
                                  describe(launch.block), describe(*required)),
                      "take the block from info().required_block; Triton's is 32 x num_warps"};
    }
    if (constexpr std::size_t local_limit = std::size_t{512} << 10; kernel.local_bytes > local_limit) {
        return Breach{fmt::format("its stack frame takes {} bytes of local memory a thread, over the limit of {}",
                                  kernel.local_bytes, local_limit),
                      "move large local arrays to global memory"};
    }
    if (threads > limits.max_threads) {
        return Breach{
            fmt::format("a block of {} threads is over the device's limit of {}", threads, limits.max_threads),
            "use smaller blocks"};
    }
    if (threads > kernel.max_threads_per_block) {
        return Breach{fmt::format("a block of {} threads is over this kernel's limit of {}, which comes from its "
                                  "__launch_bounds__ or its {} registers a thread",
                                  threads, kernel.max_threads_per_block, kernel.registers),
                      "use smaller blocks, raise __launch_bounds__, or limit the registers"};
    }
    const std::int64_t dynamic = launch.shared_bytes.value;
    if (dynamic < 0 || static_cast<std::size_t>(dynamic) + kernel.static_shared_bytes > limits.max_shared_bytes) {
        return Breach{
            fmt::format(
                "{} bytes of dynamic and {} of static shared memory are outside the device's limit of {} a block",
                dynamic, kernel.static_shared_bytes, limits.max_shared_bytes),
            "use a smaller tile"};
    }
    return std::nullopt;
}

std::optional<Breach> cluster_breach(const Launch& launch, const LaunchLimits& limits) {
    if (auto breach = out_of_bounds("cluster", launch.cluster, limits.max_grid)) return breach;
    const bool given = volume(launch.cluster) > 1;
    const Dim cluster = given ? launch.cluster : limits.required_cluster.value_or(Dim{});
    if (given && !limits.supports_clusters) return Breach{"this GPU has no clusters", "they need sm_90 or later"};
    if (limits.needs_cluster && !given && !limits.required_cluster && launch.attributes.size == 0) {
        return Breach{"it must be launched in clusters, and neither it nor the launch gives their size",
                      "set Launch::cluster (--cluster), or give __cluster_dims__ the size"};
    }
    if (given && limits.required_cluster && cluster != *limits.required_cluster) {
        return Breach{fmt::format("the cluster is {}, but the kernel was compiled for {}", describe(cluster),
                                  describe(*limits.required_cluster)),
                      "leave Launch::cluster out, or change __cluster_dims__"};
    }
    const bool counts_blocks = !limits.grid_counts_clusters && !limits.driver_decides;
    if (counts_blocks &&
        (launch.grid.x % cluster.x != 0 || launch.grid.y % cluster.y != 0 || launch.grid.z % cluster.z != 0)) {
        return Breach{
            fmt::format("the grid, {}, is not a multiple of the cluster, {}", describe(launch.grid), describe(cluster)),
            "round the grid up; it counts blocks, not clusters"};
    }
    if (limits.supports_clusters && volume(cluster) > limits.max_cluster_blocks) {
        return Breach{
            fmt::format("a cluster of {} blocks is over the limit of {}", volume(cluster), limits.max_cluster_blocks),
            "use smaller clusters; allow_large_clusters() permits 16 blocks on GPUs that can"};
    }
    return std::nullopt;
}

std::optional<Breach> find_breach(const Launch& launch, const LaunchLimits& limits) {
    if (auto breach = out_of_bounds("grid", launch.grid, limits.max_grid)) return breach;
    if (auto breach = out_of_bounds("block", launch.block, limits.max_block)) return breach;
    if (auto breach = block_breach(launch, limits)) return breach;
    if (auto breach = cluster_breach(launch, limits)) return breach;
    if (launch.cooperative && limits.resident_blocks && volume(launch.grid) > *limits.resident_blocks) {
        return Breach{
            fmt::format("a cooperative grid of {} blocks is over the limit of {} that can be resident at once",
                        volume(launch.grid), *limits.resident_blocks),
            "use a smaller grid, and loop in the kernel. A kernel that may synchronise its grid is launched "
            "cooperatively; if this launch never does, give CU_LAUNCH_ATTRIBUTE_COOPERATIVE as 0 in "
            "Launch::attributes"};
    }
    if (limits.foreign_stream) {
        return Breach{"the stream belongs to another context than the module",
                      "load a module for each context, or use a stream of the module's"};
    }
    return std::nullopt;
}

}  // namespace

void check_launch(std::string_view kernel, const Launch& launch, const LaunchLimits& limits) {
    if (find_breach(launch, limits)) throw explain_launch_failure(kernel, launch, limits, 0);
}

Error explain_launch_failure(std::string_view kernel, const Launch& launch, const LaunchLimits& limits, int result) {
    const Breach breach =
        find_breach(launch, limits)
            .value_or(Breach{
                fmt::format("the driver refused grid {}, block {} with {}", describe(launch.grid),
                            describe(launch.block), result_name(result)),
                limits.kernel.local_bytes > 0
                    ? fmt::format(
                          "check the launch attributes, and whether the device has room for {} bytes of stack a thread",
                          limits.kernel.local_bytes)
                    : "check the launch attributes"});
    return {Cause::invalid_launch,
            fmt::format("cannot launch {}: {}", excerpt(kernel), breach.what),
            {.hint = breach.hint, .result = result}};
}

}  // namespace cuload::detail
