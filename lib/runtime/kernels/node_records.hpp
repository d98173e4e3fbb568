#pragma once

#include <cuload/launch.hpp>
#include <map>

#include "runtime/capture.hpp"

namespace cuload::detail {

/// Only a graph can be given something to keep, and its executables then keep that too. So what an update of an
/// executable needs goes into a record that the node's graph was given along with the node.
class NodeRecord : public Counted {
public:
    /// Gives the graph a record, and what its node needs now. `launch` is what the node is made with.
    static Handle<NodeRecord> give(const Driver& cuda, CUgraph graph, Holdings held, const Launch& launch);
    /// Null for a node that cuload did not make.
    static Handle<NodeRecord> of(CUgraphNode node);

    explicit NodeRecord(const Launch& launch) : cluster{launch.cluster}, cooperative{launch.cooperative} {}
    ~NodeRecord() override;

    /// Lets `of` find it.
    void enter(CUgraphNode node);
    /// Exchanges them for those of the executable's last update.
    void swap_holdings(CUgraphExec executable, Holdings& held);

    const Dim cluster;
    const bool cooperative;

private:
    CUgraphNode node_ = nullptr;
    GraphEnd end_;
    std::map<CUgraphExec, Holdings> updates_;
};

}  // namespace cuload::detail
