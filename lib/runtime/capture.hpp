#pragma once

#include "runtime/resident.hpp"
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

/// Keeps these alive for as long as the graph, its clones or its executables.
void give_to_graph(const Driver& cuda, CUgraph graph, const Handle<Resident>& resident, const Blob& snapshot = {});

}  // namespace cuload::detail
