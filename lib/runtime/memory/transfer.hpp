#pragma once

#include "runtime/binding.hpp"
#include "runtime/capture.hpp"
#include "runtime/copies.hpp"

namespace cuload::detail {

/// `CU_MEMORYTYPE_HOST` is pinned memory. For pageable memory it is 0.
unsigned memory_type_of(const void* pointer);

/// Throws if a reload has shortened the variable past the end of this range. The binding must be held.
void check_range(const DataBinding& binding, std::size_t offset, std::size_t bytes);

/// Calls `queue` with each address that a write at `offset` must reach.
template <class Queue>
void write_everywhere(const Storage& storage, std::size_t offset, CUstream stream, bool captured, Queue queue) {
    if (storage.copies == nullptr) return queue(storage.address + offset);
    storage.copies->write(storage.address - storage.within, stream, captured,
                          [&](CUdeviceptr start) { queue(start + storage.within + offset); });
}

/// One operation on one stream: it ties memory to a graph that captures it, and waits at the end if asked to.
class Transfer {
public:
    /// `doing` completes "cannot ... NAME".
    Transfer(const DataBinding& binding, std::string_view doing, CUstream stream, Wait wait);

    const Driver& cuda() const noexcept { return scope_.cuda; }
    bool is_captured() const noexcept { return graph_ != nullptr; }
    void check(CUresult result) const { expect_success(result, doing_, binding_.name); }

    /// The binding must be held for these two.
    void tie(const DataBinding& binding, const void* other_memory = nullptr) const;
    /// Whatever kind of memory `bytes` are in, they may die once the transfer is over.
    void send(CUdeviceptr target, Bytes bytes) const;

    void finish() const {
        if (wait_ == Wait::yes) check(cuda().stream_synchronize(stream_));
    }

private:
    void send_through(std::span<std::byte> staging, CUdeviceptr target, Bytes bytes) const;

    ContextScope scope_;
    const DataBinding& binding_;
    std::string_view doing_;
    CUstream stream_;
    Wait wait_;
    CUgraph graph_;
};

}  // namespace cuload::detail
