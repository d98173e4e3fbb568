#include "runtime/kernels/launch.hpp"

#include <algorithm>

#include "diagnose/types.hpp"
#include "runtime/kernels/attributes.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

bool fits(const Dim& size) noexcept {
    const auto in_range = [](std::int64_t value) { return value >= 1 && value <= UINT32_MAX; };
    return in_range(size.x) && in_range(size.y) && in_range(size.z);
}

/// Whether kernels of the current context can use this memory.
bool is_reachable(CUdeviceptr address) {
    CUpointer_attribute which = CU_POINTER_ATTRIBUTE_DEVICE_POINTER;
    CUdeviceptr from_here = 0;
    void* answer = &from_here;
    return driver().pointer_get_attributes(1, &which, &answer, address) == CUDA_SUCCESS && from_here != 0;
}

void check_buffers(const KernelBinding& kernel, Arguments arguments) {
    const CUdevice here = kernel.context.device;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        const Bytes value{static_cast<const std::byte*>(arguments[i]), kernel.kernel->params[i].size};
        for_each_buffer_in(value, [&](const Handle<Resource>& buffer) {
            const CUdevice there = buffer->object.context.device;
            if (there == here || is_reachable(buffer->object.memory)) return;
            fail(Cause::invalid_launch,
                 fmt::format("{} runs on device {}, which cannot reach argument {}, a Buffer on device {}", kernel.name,
                             here, i + 1, there),
                 "make the Buffer on the kernel's device, or enable peer access between the two; if the kernel does "
                 "not use it, pass null");
        });
    }
}

}  // namespace

Launch with_needs(KernelBinding& kernel, const Launch& launch, Arguments arguments) {
    if (arguments.size() != kernel.kernel->params.size()) {
        fail(Cause::type_mismatch,
             fmt::format("{} takes {}, but was given {}", kernel.name,
                         counted(kernel.kernel->params.size(), "argument"), arguments.size()),
             hint_for_hidden_parameters(*kernel.kernel, arguments.size()).value_or("info() lists its parameters"));
    }
    if (has_buffers_beyond(kernel.context.device)) check_buffers(kernel, arguments);
    if (kernel.kernel->dynamic_shared && launch.shared_bytes.value == 0 && !kernel.lacked_shared.exchange(true))
        suspect_of_faults(fmt::format("{} may use dynamic shared memory, and was launched with none", kernel.name));
    Launch needed = launch;
    needed.cooperative |=
        kernel.kernel->grid_sync && std::ranges::count(std::span{launch.attributes.data, launch.attributes.size},
                                                       CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &CUlaunchAttribute::id) == 0;
    return needed;
}

void admit(KernelBinding& kernel, const Launch& launch) {
    const std::int64_t shared = launch.shared_bytes.value;
    if (!fits(launch.grid) || !fits(launch.block) || !fits(launch.cluster) || shared < 0)
        refuse_launch(kernel, launch, CUDA_SUCCESS);
    if (shared <= kernel.shared_allowed.load(std::memory_order_acquire)) return;
    const std::int64_t allowed = allow_shared(kernel.function, shared);
    kernel.shared_allowed.store(allowed, std::memory_order_release);
    if (allowed < shared) refuse_launch(kernel, launch, CUDA_SUCCESS);
}

void refuse_launch(const KernelBinding& kernel, const Launch& launch, CUresult result) {
    const bool about_capture =
        result >= CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED && result <= CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
    if (is_context_failure(result) || about_capture || result == CUDA_ERROR_OUT_OF_MEMORY)
        fail_in_driver(result, "launch", kernel.name);
    throw explain_launch_failure(kernel.name, launch, read_limits(kernel, launch), result);
}

Holdings holdings_of(const KernelBinding& kernel, Arguments arguments) {
    Holdings holdings{.kept = {kernel.instance}};
    for (std::size_t i = 0; i < arguments.size(); ++i)
        holdings.add_buffers({static_cast<const std::byte*>(arguments[i]), kernel.kernel->params[i].size});
    return holdings;
}

Configuration::Configuration(const Launch& launch) {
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
    if (launch.cluster != Dim{}) {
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

CUlaunchAttributeValue& Configuration::add(CUlaunchAttributeID id) noexcept {
    CUlaunchAttribute& attribute = attributes_[config_.numAttrs++] = {};
    attribute.id = id;
    return attribute.value;
}

}  // namespace cuload::detail
