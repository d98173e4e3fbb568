#include <cuload/kernel.hpp>

#include "runtime/kernels/attributes.hpp"
#include "runtime/kernels/launch.hpp"
#include "runtime/kernels/node_records.hpp"
#include "support/error.hpp"

namespace cuload {

using namespace detail;

namespace {

/// The driver checks little of a node until its graph is instantiated, and then does not say which node is wrong.
CUDA_KERNEL_NODE_PARAMS checked_parameters(KernelBinding& kernel, Launch launch, Arguments arguments) {
    launch.stream = nullptr;
    admit(kernel, launch);
    LaunchLimits limits = read_limits(kernel, launch);
    limits.driver_decides = kernel.kernel->tile || (limits.required_cluster && !kernel.kernel->required_cluster);
    check_launch(kernel.name, launch, limits);
    const Configuration configuration{launch};
    const CUlaunchConfig& config = *configuration.get();
    return {kernel.function,
            config.gridDimX,
            config.gridDimY,
            config.gridDimZ,
            config.blockDimX,
            config.blockDimY,
            config.blockDimZ,
            config.sharedMemBytes,
            const_cast<void**>(arguments.data()),
            nullptr,
            nullptr,
            nullptr};
}

}  // namespace

CUgraphNode AnyKernel::add_node(CUgraph graph, Dependencies dependencies, const Launch& config,
                                Arguments arguments) const {
    KernelBinding& kernel = binding();
    const Access access{kernel};
    const Driver& cuda = access.cuda;
    const Launch needed = with_needs(kernel, config, arguments);
    const CUDA_KERNEL_NODE_PARAMS parameters = checked_parameters(kernel, needed, arguments);
    const std::span<const CUgraphNode> before = dependencies.nodes;
    CUgraphNode node = nullptr;
    expect_success(cuda.graph_add_kernel(&node, graph, before.data(), before.size(), &parameters), "add a node for",
                   kernel.name);
    try {
        const Configuration configuration{needed};
        for (const CUlaunchAttribute& each : std::span{configuration.get()->attrs, configuration.get()->numAttrs})
            expect_success(cuda.graph_set_kernel_attribute(node, each.id, &each.value),
                           "set an attribute of the node for", kernel.name);
        NodeRecord::give(cuda, graph, holdings_of(kernel, arguments), needed)->enter(node);
    } catch (...) {
        cuda.graph_destroy_node(node);
        throw;
    }
    return node;
}

void AnyKernel::update_node(CUgraphExec executable, CUgraphNode node, const Launch& config, Arguments arguments) const {
    KernelBinding& kernel = binding();
    Holdings replaced;  // let go of last, since that may unload code
    const Access access{kernel};
    const Launch needed = with_needs(kernel, config, arguments);
    const CUDA_KERNEL_NODE_PARAMS parameters = checked_parameters(kernel, needed, arguments);
    replaced = holdings_of(kernel, arguments);

    const Handle<NodeRecord> record = NodeRecord::of(node);
    const bool needs_nothing = !kernel.lease && replaced.kept.size() == 1;
    if (!record && !needs_nothing) {
        fail(Cause::invalid_argument,
             fmt::format(
                 "cannot update the node to {}: cuload did not make that node, so it could never tell when its graph "
                 "is done with the code and the buffers",
                 kernel.name),
             "give the node that add_node or a captured launch of cuload's made, and not its clone; or keep them alive "
             "yourself, and pass native() to cuGraphExecKernelNodeSetParams");
    }
    if (record && (record->cluster != needed.cluster || record->cooperative != needed.cooperative)) {
        fail(Cause::invalid_launch,
             fmt::format("cannot update the node to {}: its cluster, and whether it is cooperative, cannot change",
                         kernel.name),
             "give what the node was added with, or build the graph again");
    }
    expect_success(access.cuda.graph_update_kernel(executable, node, &parameters), "update the node to", kernel.name);
    if (record) record->swap_holdings(executable, replaced);
}

}  // namespace cuload
