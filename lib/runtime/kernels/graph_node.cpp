#include <cuload/kernel.hpp>
#include <map>

#include "runtime/kernels/attributes.hpp"
#include "runtime/kernels/launch.hpp"
#include "support/error.hpp"
#include "support/lazy.hpp"

namespace cuload {

using namespace detail;

namespace {

/// Only a graph can be given something to keep, and its executables then keep that too. So what an update of an
/// executable needs goes into a record that the node's graph was given beforehand.
struct NodeRecord : Counted {
    /// Empty for a node that cuload did not add, whose record stays until the process ends.
    std::optional<Launch> added_as;
    std::map<CUgraphExec, Holdings> updates;
};

struct Nodes {
    std::mutex mutex;
    std::map<CUgraphNode, Handle<NodeRecord>> records;
};

/// The graph's share of a record.
class Listing : public Counted {
public:
    Listing(CUgraphNode node, const Launch& config) : node_{node} {
        record_->added_as = Launch{.cluster = config.cluster, .cooperative = config.cooperative};
        Handle<NodeRecord> earlier = record_;  // of a node that had this address
        const std::lock_guard lock{nodes_.mutex};
        std::swap(nodes_.records[node], earlier);
    }

    ~Listing() override {
        const std::lock_guard lock{nodes_.mutex};
        const auto listed = nodes_.records.find(node_);
        if (listed != nodes_.records.end() && listed->second.get() == record_.get()) nodes_.records.erase(listed);
    }

private:
    Nodes& nodes_ = immortal<Nodes>();
    CUgraphNode node_;
    Handle<NodeRecord> record_ = make<NodeRecord>();
};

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
        Holdings holdings = holdings_of(kernel, arguments);
        holdings.add(make<Listing>(node, needed));
        give_to_graph(cuda, graph, std::move(holdings));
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

    auto& nodes = immortal<Nodes>();
    std::unique_lock lock{nodes.mutex};
    const Handle<NodeRecord> record = nodes.records.try_emplace(node, make<NodeRecord>()).first->second;
    lock.unlock();
    if (const std::optional<Launch>& was = record->added_as;
        was && (was->cluster != needed.cluster || was->cooperative != needed.cooperative)) {
        fail(Cause::invalid_launch,
             fmt::format("cannot update the node to {}: its cluster, and whether it is cooperative, cannot change",
                         kernel.name),
             "give what the node was added with, or build the graph again");
    }
    expect_success(access.cuda.graph_update_kernel(executable, node, &parameters), "update the node to", kernel.name);
    lock.lock();
    std::swap(record->updates[executable], replaced);
}

}  // namespace cuload
