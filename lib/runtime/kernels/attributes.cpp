#include "runtime/kernels/attributes.hpp"

#include <algorithm>
#include <climits>
#include <mutex>

#include "support/lazy.hpp"

namespace cuload::detail {
namespace {

/// Static and dynamic together, for a kernel that has not asked for more.
constexpr int default_shared_bytes = 48 << 10;
constexpr int portable_cluster_blocks = 8;

int attribute(CUfunction function, CUfunction_attribute which) {
    int value = 0;
    expect_success(driver().func_get_attribute(&value, which, function), "read a kernel's attributes");
    return value;
}

/// For the cluster attributes, which a GPU without clusters may refuse to report.
int attribute_or_zero(CUfunction function, CUfunction_attribute which) {
    int value = 0;
    return driver().func_get_attribute(&value, which, function) == CUDA_SUCCESS ? value : 0;
}

void copy_each(CUfunction from, CUfunction to, std::initializer_list<CUfunction_attribute> attributes) {
    for (const CUfunction_attribute which : attributes) {
        if (const int value = attribute_or_zero(from, which); value != attribute_or_zero(to, which))
            expect_success(driver().func_set_attribute(to, which, value), "carry a kernel's attributes over");
    }
}

/// Makes reading and raising a limit one step.
struct SharedLimitMutex : std::mutex {};

}  // namespace

KernelAttributes attributes_of(CUfunction function) {
    const auto bytes = [&](CUfunction_attribute which) { return static_cast<std::size_t>(attribute(function, which)); };
    return {.registers = attribute(function, CU_FUNC_ATTRIBUTE_NUM_REGS),
            .max_threads_per_block = attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
            .static_shared_bytes = bytes(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
            .max_dynamic_shared_bytes = bytes(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES),
            .local_bytes = bytes(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
            .constant_bytes = bytes(CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES),
            .shared_carveout = attribute(function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)};
}

std::int64_t allow_shared(CUfunction function, std::int64_t bytes) {
    constexpr CUfunction_attribute limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    const std::lock_guard lock{immortal<SharedLimitMutex>()};
    const int current = attribute(function, limit);
    if (bytes <= current || bytes > INT_MAX) return current;
    return driver().func_set_attribute(function, limit, static_cast<int>(bytes)) == CUDA_SUCCESS ? bytes : current;
}

void copy_attributes(const LoadedKernel& from, const LoadedKernel& to, CUdevice device) {
    copy_each(from.function, to.function,
              {CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
               CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE});
    // The driver reports `__cluster_dims__` as if it had been set.
    if (!from.info->required_cluster && !to.info->required_cluster) {
        copy_each(from.function, to.function,
                  {CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
                   CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH});
    }
    const int dynamic = attribute(from.function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    if (dynamic + attribute(from.function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES) == default_shared_bytes) return;
    const int room = device_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) -
                     attribute(to.function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    expect_success(driver().func_set_attribute(to.function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                               std::min(dynamic, room)),
                   "carry a kernel's attributes over");
}

LaunchLimits read_limits(const KernelBinding& kernel, const Launch& launch) {
    CUfunction function = kernel.function;
    const Context& context = kernel.context;
    const Driver& cuda = driver();
    const auto device = [&](CUdevice_attribute which) { return device_attribute(context.device, which); };
    const bool large_clusters = attribute_or_zero(function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) != 0;
    LaunchLimits limits{
        .max_grid = {device(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X), device(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
                     device(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)},
        .max_block = {device(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X), device(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
                      device(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)},
        .max_threads = device(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        .max_shared_bytes = static_cast<std::size_t>(device(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)),
        .kernel = attributes_of(function),
        .supports_clusters = device(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) != 0,
        .max_cluster_blocks = large_clusters ? 2 * portable_cluster_blocks : portable_cluster_blocks,
        .required_block = kernel.kernel->required_block,
        .needs_cluster = kernel.kernel->needs_cluster ||
                         attribute_or_zero(function, CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET) != 0,
        .grid_counts_clusters = kernel.kernel->grid_counts_clusters,
    };
    if (const int width = attribute_or_zero(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH); width > 0) {
        limits.required_cluster =
            Dim{width, std::max(1, attribute_or_zero(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT)),
                std::max(1, attribute_or_zero(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH))};
    }

    int blocks = 0;
    if (cuda.occupancy_blocks(&blocks, function, thread_total(launch.block),
                              static_cast<std::size_t>(launch.shared_bytes.value)) == CUDA_SUCCESS) {
        limits.resident_blocks = std::int64_t{blocks} * device(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    }
    CUcontext owner = nullptr;
    limits.foreign_stream = cuda.stream_get_ctx(launch.stream, &owner) == CUDA_SUCCESS && owner != context.handle &&
                            owner != context.primary;
    if (void* green = nullptr; cuda.stream_get_green_ctx != nullptr && context.primary != nullptr &&
                               cuda.stream_get_green_ctx(launch.stream, &green) == CUDA_SUCCESS && green != nullptr)
        limits.foreign_stream = false;
    return limits;
}

int thread_total(const Dim& block) noexcept {
    const auto bounded = [](std::int64_t size) { return std::clamp<std::int64_t>(size, 0, 1 << 20); };
    return static_cast<int>(bounded(bounded(block.x) * bounded(block.y) * bounded(block.z)));
}

}  // namespace cuload::detail
