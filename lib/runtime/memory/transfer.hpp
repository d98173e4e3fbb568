#pragma once

#include <cstring>

#include "runtime/binding.hpp"
#include "runtime/capture.hpp"
#include "runtime/copies.hpp"

namespace cuload::detail {

/// `CU_MEMORYTYPE_HOST` is pinned memory. For pageable memory it is 0.
unsigned memory_type_of(const void* pointer);

[[noreturn]] void refuse_range(const DataBinding& binding, std::size_t end);

/// Throws if a reload has shortened the variable past the end of this range. The binding must be held.
inline void check_range(const DataBinding& binding, std::size_t offset, std::size_t bytes) {
    if (offset + bytes > binding.bytes) refuse_range(binding, offset + bytes);
}

/// Calls `queue` with each address that a write at `offset` must reach. A captured one leaves the forerunners out,
/// or each graph would keep all earlier generations alive.
template <class Queue>
void write_everywhere(const Storage& storage, std::size_t offset, CUstream stream, bool captured, Queue queue) {
    if (storage.copies == nullptr && storage.forerunners == nullptr) return queue(storage.address + offset);
    const auto write_to = [&](const Storage& one) {
        if (one.copies == nullptr) return queue(one.address + offset);
        one.copies->write(one.address - one.within, stream, captured,
                          [&](CUdeviceptr start) { queue(start + one.within + offset); });
    };
    write_to(storage);
    if (storage.forerunners == nullptr || captured) return;
    for (const Forerunner& each : *storage.forerunners) {
        if (each.owner->has_ended()) continue;
        const DeferReleases deferred;  // this may be its last owner, and unloading would wait for the GPU
        if (const Handle<Instance> alive = each.owner->lock()) write_to(each.storage.at(storage.within));
    }
}

/// One operation on one stream: it ties memory to a graph that captures it, and waits at the end if asked to.
/// The usual paths are inline, since the driver queues a small write in little over a microsecond.
class Transfer {
public:
    /// `doing` completes "cannot ... NAME".
    Transfer(const DataBinding& binding, std::string_view doing, CUstream stream, Wait wait)
        : scope_{binding.context, binding.name},
          binding_{binding},
          doing_{doing},
          stream_{stream},
          wait_{wait},
          graph_{capturing_graph(scope_.cuda, stream)} {
        if (graph_ != nullptr && wait == Wait::yes) refuse_wait();
        if (graph_ != nullptr && binding.slot) witness_capture(stream, graph_);
    }

    const Driver& cuda() const noexcept { return scope_.cuda; }
    bool is_captured() const noexcept { return graph_ != nullptr; }
    void check(CUresult result) const { expect_success(result, doing_, binding_.name); }

    /// The binding must be held for these two.
    void tie(const DataBinding& binding, const void* other_memory = nullptr) const;
    /// Whatever kind of memory `bytes` are in, they may die once the transfer is over.
    void send(CUdeviceptr target, Bytes bytes) const {
        if (graph_ != nullptr) return send_snapshot(target, bytes);
        if (wait_ == Wait::yes) return check(cuda().copy_to_device(target, bytes.data(), bytes.size(), stream_));
        std::array<std::byte, 4096> staging;
        bytes.size() <= staging.size() ? send_through(staging.data(), target, bytes) : send_large(target, bytes);
    }

    void finish() const {
        if (wait_ == Wait::yes) check(cuda().stream_synchronize(stream_));
    }

private:
    [[noreturn]] void refuse_wait() const;
    void send_snapshot(CUdeviceptr target, Bytes bytes) const;
    void send_large(CUdeviceptr target, Bytes bytes) const;

    /// The driver reads pinned memory when the stream gets to it, but is done with pageable memory on return.
    void send_through(std::byte* staging, CUdeviceptr target, Bytes bytes) const {
        std::memcpy(staging, bytes.data(), bytes.size());
        check(cuda().copy_to_device(target, staging, bytes.size(), stream_));
    }

    ContextScope scope_;
    const DataBinding& binding_;
    std::string_view doing_;
    CUstream stream_;
    Wait wait_;
    CUgraph graph_;
};

}  // namespace cuload::detail
