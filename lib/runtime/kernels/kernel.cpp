#include <cuload/kernel.hpp>

#include "runtime/kernels/attributes.hpp"
#include "runtime/kernels/launch.hpp"
#include "runtime/kernels/node_records.hpp"
#include "support/error.hpp"

namespace cuload {

using namespace detail;

namespace {

void set_attribute(const KernelBinding& kernel, CUfunction_attribute attribute, int value) {
    const Access access{kernel};
    expect_success(access.cuda.func_set_attribute(kernel.function, attribute, value), "set an attribute of",
                   kernel.name);
}

}  // namespace

AnyKernel::AnyKernel(Handle<KernelBinding> binding) noexcept : binding_{std::move(binding)} {}

KernelBinding& AnyKernel::binding() const {
    if (!binding_)
        fail(Cause::invalid_argument, "this Kernel is empty: default-constructed or moved from", "assign it one first");
    return *binding_;
}

bool AnyKernel::valid() const noexcept {
    if (!binding_) return false;
    const auto held = binding_->peek();
    return binding_->is_valid();
}

void AnyKernel::launch(const Launch& config, Arguments arguments, NullStream null) const {
    KernelBinding& kernel = binding();
    const Access access{kernel};
    Launch needed = with_needs(kernel, config, arguments);
    needed.stream = StreamArgument{config.stream, null};
    admit(kernel, needed);
    Handle<NodeRecord> record;
    if (CUgraph graph = capturing_graph(access.cuda, needed.stream)) {
        if (kernel.slot) witness_capture(needed.stream, graph);
        record = NodeRecord::give(access.cuda, graph, holdings_of(kernel, arguments), needed);
    }
    const CUresult result = access.cuda.launch_kernel(Configuration{needed}.get(), kernel.function,
                                                      const_cast<void**>(arguments.data()), nullptr);
    if (result != CUDA_SUCCESS) refuse_launch(kernel, needed, result);
    if (record) record->enter(last_captured(access.cuda, needed.stream));
}

KernelInfo AnyKernel::info() const {
    const auto held = binding().peek();
    binding_->check();
    return *binding_->kernel;
}

CUfunc_st* AnyKernel::native() const {
    const auto held = binding().peek();
    binding_->check();
    return binding_->function;
}

KernelAttributes AnyKernel::attributes() const {
    const Access access{binding()};
    return attributes_of(binding_->function);
}

void AnyKernel::reserve_shared_bytes(Size bytes) const {
    const Access access{binding()};
    admit(*binding_, {.shared_bytes = bytes});
}

void AnyKernel::set_shared_carveout(int percent) const {
    if (percent < -1 || percent > 100) {
        fail(Cause::invalid_argument, fmt::format("a carveout of {} percent is not possible", percent),
             "give 0 to 100, or -1 for the driver's choice");
    }
    set_attribute(binding(), CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, percent);
}

void AnyKernel::allow_large_clusters() const {
    set_attribute(binding(), CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
}

int AnyKernel::max_blocks_per_multiprocessor(Dim block, Size shared_bytes) const {
    const Access access{binding()};
    admit(*binding_, {.block = block, .shared_bytes = shared_bytes});
    int blocks = 0;
    expect_success(access.cuda.occupancy_blocks(&blocks, binding_->function, thread_total(block),
                                                static_cast<std::size_t>(shared_bytes.value)),
                   "compute the occupancy of", binding_->name);
    return blocks;
}

int AnyKernel::max_active_clusters(const Launch& config) const {
    const Access access{binding()};
    admit(*binding_, config);
    int clusters = 0;
    const CUresult result = access.cuda.occupancy_clusters(&clusters, binding_->function, Configuration{config}.get());
    if (result != CUDA_SUCCESS) refuse_launch(*binding_, config, result);
    return clusters;
}

Occupancy AnyKernel::best_occupancy(Size shared_bytes) const {
    const Access access{binding()};
    admit(*binding_, {.shared_bytes = shared_bytes});
    Occupancy best;
    expect_success(access.cuda.occupancy_block_size(&best.grid, &best.block, binding_->function, nullptr,
                                                    static_cast<std::size_t>(shared_bytes.value), 0),
                   "compute the occupancy of", binding_->name);
    // The driver goes by the largest block that is allowed, and not by the one that is required.
    if (const std::optional<Dim>& required = binding_->kernel->required_block) {
        best.block = thread_total(*required);
        expect_success(access.cuda.occupancy_blocks(&best.grid, binding_->function, best.block,
                                                    static_cast<std::size_t>(shared_bytes.value)),
                       "compute the occupancy of", binding_->name);
        best.grid *= device_attribute(binding_->context.device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    }
    if (const std::optional<Dim>& cluster = binding_->kernel->required_cluster; cluster && cluster->x > 0)
        best.grid = static_cast<int>((best.grid + cluster->x - 1) / cluster->x * cluster->x);
    return best;
}

}  // namespace cuload
