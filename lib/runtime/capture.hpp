#pragma once

#include "runtime/resource.hpp"
#include "support/bytes.hpp"

namespace cuload::detail {

/// The graph that `stream` is being captured into, or null.
inline CUgraph capturing_graph(const Driver& cuda, CUstream stream) {
    if (stream == nullptr) return nullptr;  // the legacy stream cannot be captured
    CUstreamCaptureStatus status{};
    CUgraph graph = nullptr;
    expect_success(cuda.stream_get_capture_info(stream, &status, nullptr, &graph, nullptr, nullptr), "use the stream");
    return status == CU_STREAM_CAPTURE_STATUS_ACTIVE ? graph : nullptr;
}

/// What captured work needs.
struct Holdings {
    /// Instances and buffers.
    std::vector<Handle<Counted>> kept{};
    /// The source of a write.
    Blob snapshot{};

    void add(const Handle<Counted>& owner);
    /// Adds each `Buffer` that an aligned word of `value` points into.
    void add_buffers(Bytes value);
};

/// Keeps them alive for as long as the graph, its clones or its executables.
void give_to_graph(const Driver& cuda, CUgraph graph, Holdings held);

}  // namespace cuload::detail
