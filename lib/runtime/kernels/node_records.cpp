#include "runtime/kernels/node_records.hpp"

#include <mutex>

#include "support/lazy.hpp"

namespace cuload::detail {
namespace {

struct Nodes {
    /// Guards each record's updates too.
    std::mutex mutex;
    std::map<CUgraphNode, NodeRecord*> records;
};

}  // namespace

Handle<NodeRecord> NodeRecord::give(const Driver& cuda, CUgraph graph, Holdings held, const Launch& launch) {
    auto record = make<NodeRecord>(launch);
    held.add(record);
    record->end_ = give_to_graph(cuda, graph, std::move(held));
    return record;
}

Handle<NodeRecord> NodeRecord::of(CUgraphNode node) {
    auto& nodes = immortal<Nodes>();
    const std::lock_guard lock{nodes.mutex};
    const auto listed = nodes.records.find(node);
    // The node of a graph that has ended may have passed its address on.
    if (listed == nodes.records.end() || listed->second->end_->is_set() || !listed->second->try_retain()) return {};
    Handle record{listed->second};
    record->release();
    return record;
}

NodeRecord::~NodeRecord() {
    auto& nodes = immortal<Nodes>();
    const std::lock_guard lock{nodes.mutex};
    if (const auto listed = nodes.records.find(node_); listed != nodes.records.end() && listed->second == this)
        nodes.records.erase(listed);
}

void NodeRecord::enter(CUgraphNode node) {
    auto& nodes = immortal<Nodes>();
    const std::lock_guard lock{nodes.mutex};
    nodes.records[node_ = node] = this;
}

void NodeRecord::swap_holdings(CUgraphExec executable, Holdings& held) {
    const std::lock_guard lock{immortal<Nodes>().mutex};
    std::swap(updates_[executable], held);
}

}  // namespace cuload::detail
