#include <algorithm>
#include <cuload/kernel.hpp>

#include "runtime/attributes.hpp"
#include "runtime/capture.hpp"
#include "runtime/slot.hpp"
#include "support/text.hpp"

namespace cuload {

using namespace detail;

namespace {

[[noreturn]] void refuse(const Function& function, const Launch& launch, CUresult result) {
    const bool about_capture =
        result >= CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED && result <= CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
    if (is_context_failure(result) || about_capture || result == CUDA_ERROR_OUT_OF_MEMORY)
        fail_in_driver(result, "launch", function.name);
    throw explain_launch_failure(function.name, launch, read_limits(function.handle, function.slot->context, launch),
                                 result);
}

bool fits(const Dim& size) noexcept {
    const auto in_range = [](std::int64_t value) { return value >= 1 && value <= UINT32_MAX; };
    return in_range(size.x) && in_range(size.y) && in_range(size.z);
}

/// Refuses what would be truncated on its way to the driver, and raises the limit on shared memory.
void admit(Function& function, const Launch& launch) {
    const std::int64_t shared = launch.shared_bytes.value;
    if (!fits(launch.grid) || !fits(launch.block) || !fits(launch.cluster) || shared < 0)
        refuse(function, launch, CUDA_SUCCESS);
    if (shared <= function.shared_allowed.load(std::memory_order_acquire)) return;
    const std::int64_t allowed = allow_shared(function.handle, shared);
    function.shared_allowed.store(allowed, std::memory_order_release);
    if (allowed < shared) refuse(function, launch, CUDA_SUCCESS);
}

/// A `Launch` in the driver's terms.
class Configuration {
public:
    explicit Configuration(const Launch& launch) {
        const auto narrow = [](std::int64_t value) { return static_cast<unsigned>(value); };
        config_ = {narrow(launch.grid.x),
                   narrow(launch.grid.y),
                   narrow(launch.grid.z),
                   narrow(launch.block.x),
                   narrow(launch.block.y),
                   narrow(launch.block.z),
                   narrow(launch.shared_bytes.value),
                   launch.stream,
                   attributes_.data(),
                   0};
        if (launch.cluster.x != 1 || launch.cluster.y != 1 || launch.cluster.z != 1) {
            add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {narrow(launch.cluster.x), narrow(launch.cluster.y),
                                                                     narrow(launch.cluster.z)};
        }
        if (launch.cooperative) add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
        if (launch.attributes.size > max_given) {
            fail(Cause::invalid_launch,
                 fmt::format("a launch has {} attributes, over the limit of {}", launch.attributes.size, max_given),
                 "give each at most once");
        }
        for (const CUlaunchAttribute& given : std::span{launch.attributes.data, launch.attributes.size})
            attributes_[config_.numAttrs++] = given;
    }

    Configuration(const Configuration&) = delete;
    Configuration& operator=(const Configuration&) = delete;
    ~Configuration() = default;

    const CUlaunchConfig* get() const noexcept { return &config_; }

private:
    CUlaunchAttributeValue& add(CUlaunchAttributeID id) noexcept {
        CUlaunchAttribute& attribute = attributes_[config_.numAttrs++] = {};
        attribute.id = id;
        return attribute.value;
    }

    static constexpr std::size_t max_given = 30;
    std::array<CUlaunchAttribute, max_given + 2> attributes_;
    CUlaunchConfig config_;
};

void set_attribute(const Function& function, CUfunction_attribute attribute, int value) {
    const Access access{*function.slot, function.name};
    expect_success(access.cuda.func_set_attribute(function.handle, attribute, value), "set an attribute of",
                   function.name);
}

}  // namespace

AnyKernel::AnyKernel(Handle<Function> function) noexcept : function_{std::move(function)} {}

Function& AnyKernel::function() const {
    if (!function_)
        fail(Cause::invalid_argument, "this Kernel is empty: default-constructed or moved from", "assign it one first");
    return *function_;
}

void AnyKernel::launch(const Launch& config, std::span<const void* const> arguments) const {
    Function& target = function();
    const Access access{*target.slot, target.name};
    if (arguments.size() != target.kernel->params.size()) {
        fail(Cause::type_mismatch,
             fmt::format("{} takes {}, but was given {}", target.name,
                         counted(target.kernel->params.size(), "argument"), arguments.size()),
             "info() lists its parameters");
    }
    admit(target, config);
    if (CUgraph graph = capturing_graph(access.cuda, config.stream)) {
        Holdings holdings{.residents = {target.slot->resident()}};
        for (std::size_t i = 0; i < arguments.size(); ++i)
            holdings.add_buffers({static_cast<const std::byte*>(arguments[i]), target.kernel->params[i].size});
        give_to_graph(access.cuda, graph, std::move(holdings));
    }
    const CUresult result = access.cuda.launch_kernel(Configuration{config}.get(), target.handle,
                                                      const_cast<void**>(arguments.data()), nullptr);
    if (result != CUDA_SUCCESS) refuse(target, config, result);
}

KernelInfo AnyKernel::info() const {
    const auto held = function().slot->peek();
    return *function_->kernel;
}

CUfunc_st* AnyKernel::native() const {
    const auto held = function().slot->peek();
    return function_->handle;
}

KernelAttributes AnyKernel::attributes() const {
    const Access access{*function().slot, function().name};
    return read_attributes(function_->handle);
}

void AnyKernel::reserve_shared_bytes(Size bytes) const {
    const Access access{*function().slot, function().name};
    admit(*function_, {.shared_bytes = bytes});
}

void AnyKernel::set_shared_carveout(int percent) const {
    if (percent < -1 || percent > 100) {
        fail(Cause::invalid_argument, fmt::format("a carveout of {} percent is not possible", percent),
             "give 0 to 100, or -1 for the driver's choice");
    }
    set_attribute(function(), CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, percent);
}

void AnyKernel::allow_large_clusters() const {
    set_attribute(function(), CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
}

int AnyKernel::max_blocks_per_multiprocessor(Dim block, Size shared_bytes) const {
    const Access access{*function().slot, function().name};
    admit(*function_, {.block = block, .shared_bytes = shared_bytes});
    int blocks = 0;
    expect_success(access.cuda.occupancy_blocks(&blocks, function_->handle, thread_total(block),
                                                static_cast<std::size_t>(shared_bytes.value)),
                   "compute the occupancy of", function_->name);
    return blocks;
}

int AnyKernel::max_active_clusters(const Launch& config) const {
    const Access access{*function().slot, function().name};
    admit(*function_, config);
    int clusters = 0;
    const CUresult result = access.cuda.occupancy_clusters(&clusters, function_->handle, Configuration{config}.get());
    if (result != CUDA_SUCCESS) refuse(*function_, config, result);
    return clusters;
}

Occupancy AnyKernel::best_occupancy(Size shared_bytes) const {
    const Access access{*function().slot, function().name};
    admit(*function_, {.shared_bytes = shared_bytes});
    Occupancy best;
    expect_success(access.cuda.occupancy_block_size(&best.grid, &best.block, function_->handle, nullptr,
                                                    static_cast<std::size_t>(shared_bytes.value), 0),
                   "compute the occupancy of", function_->name);
    return best;
}

}  // namespace cuload
