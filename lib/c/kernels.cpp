#include "handles.hpp"

using namespace cuload;
using namespace cuload::c;

namespace {

const AnyKernel& kernel_of(const cuload_kernel* kernel) { return given(kernel, "kernel")->kernel; }

Launch launch_of(const cuload_launch* theirs) {
    const std::size_t size = given(theirs, "launch")->struct_size;
    if (size < offsetof(cuload_launch, cluster))
        refuse("the launch's struct_size is not set", "start from CULOAD_LAUNCH_INIT");
    cuload_launch ours = CULOAD_LAUNCH_INIT;
    constexpr std::size_t largest = 1024;
    // A later release's members can be left out only if they are not set.
    const auto is_set = [](std::byte each) { return each != std::byte{0}; };
    if (size > largest ||
        std::ranges::any_of(
            std::span{reinterpret_cast<const std::byte*>(theirs), size}.subspan(std::min(size, sizeof ours)), is_set))
        refuse("the launch has members that this release of cuload does not know",
               "start from CULOAD_LAUNCH_INIT, or upgrade cuload");
    std::memcpy(&ours, theirs, std::min(size, sizeof ours));
    const auto extent = [](std::span<const std::uint32_t, 3> sizes) { return Dim{sizes[0], sizes[1], sizes[2]}; };
    return {extent(ours.grid),
            extent(ours.block),
            extent(ours.cluster),
            ours.shared_bytes,
            static_cast<Stream>(ours.stream),
            ours.cooperative};
}

/// The kernel itself checks how many there are.
void check_arguments(const Described& kernel, std::span<void* const> arguments, std::span<const std::size_t> sizes) {
    const std::vector<std::size_t>& wanted = kernel.param_sizes();
    for (std::size_t i = 0; i < sizes.size() && sizes.size() == wanted.size(); ++i) {
        given(arguments[i], "an argument");
        if (sizes[i] == wanted[i]) continue;
        throw Error{Cause::type_mismatch,
                    "parameter " + std::to_string(i + 1) + " of " + kernel.name() + " is " + std::to_string(wanted[i]) +
                        " bytes, and its argument is " + std::to_string(sizes[i]),
                    {.hint = "cuload inspect lists the kernel's parameters"}};
    }
}

}  // namespace

bool cuload_kernel_launch(const cuload_kernel* kernel, const cuload_launch* launch, void* const* arguments,
                          const size_t* sizes, size_t count, cuload_error** error) {
    return guarded(error, [&] {
        check_arguments(given(kernel, "kernel")->described, given(arguments, count, "arguments"),
                        given(sizes, count, "sizes"));
        kernel->kernel.launch(launch_of(launch), {arguments, count});
    });
}

bool cuload_kernel_symbol(const cuload_kernel* kernel, cuload_symbol* symbol, cuload_error** error) {
    return guarded(error, [&] { given(kernel, "kernel")->described.copy_to(symbol); });
}

void* cuload_kernel_native(const cuload_kernel* kernel, cuload_error** error) {
    return guarded(error, [&]() -> void* { return kernel_of(kernel).native(); });
}

bool cuload_kernel_attributes(const cuload_kernel* kernel, cuload_attributes* attributes, cuload_error** error) {
    return guarded(error, [&] {
        const KernelAttributes read = kernel_of(kernel).attributes();
        copy_out(cuload_attributes{0, read.registers, read.max_threads_per_block, read.static_shared_bytes,
                                   read.max_dynamic_shared_bytes, read.local_bytes, read.constant_bytes,
                                   read.shared_carveout},
                 attributes, offsetof(cuload_attributes, shared_carveout), "attributes", "CULOAD_ATTRIBUTES_INIT");
    });
}

bool cuload_kernel_reserve_shared_bytes(const cuload_kernel* kernel, size_t bytes, cuload_error** error) {
    return guarded(error, [&] { kernel_of(kernel).reserve_shared_bytes(bytes); });
}

bool cuload_kernel_set_shared_carveout(const cuload_kernel* kernel, int percent, cuload_error** error) {
    return guarded(error, [&] { kernel_of(kernel).set_shared_carveout(percent); });
}

bool cuload_kernel_allow_large_clusters(const cuload_kernel* kernel, cuload_error** error) {
    return guarded(error, [&] { kernel_of(kernel).allow_large_clusters(); });
}

bool cuload_kernel_max_blocks_per_multiprocessor(const cuload_kernel* kernel, const cuload_launch* launch, int* blocks,
                                                 cuload_error** error) {
    return guarded(error, [&] {
        const Launch config = launch_of(launch);
        *given(blocks, "blocks") = kernel_of(kernel).max_blocks_per_multiprocessor(config.block, config.shared_bytes);
    });
}

bool cuload_kernel_max_active_clusters(const cuload_kernel* kernel, const cuload_launch* launch, int* clusters,
                                       cuload_error** error) {
    return guarded(error,
                   [&] { *given(clusters, "clusters") = kernel_of(kernel).max_active_clusters(launch_of(launch)); });
}

bool cuload_kernel_best_occupancy(const cuload_kernel* kernel, size_t shared_bytes, int* grid, int* block,
                                  cuload_error** error) {
    return guarded(error, [&] {
        const Occupancy best = kernel_of(kernel).best_occupancy(shared_bytes);
        *given(grid, "grid") = best.grid;
        *given(block, "block") = best.block;
    });
}

bool cuload_kernel_valid(const cuload_kernel* kernel) { return kernel != nullptr && kernel->kernel.valid(); }

void cuload_kernel_free(cuload_kernel* kernel) { delete kernel; }
