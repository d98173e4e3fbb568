#include <fmt/core.h>

#include <cuload/buffer.hpp>

#include "runtime/slot.hpp"
#include "support/lazy.hpp"

namespace cuload::detail {
namespace {

/// Every live buffer by its end, for captured work to hold on to.
struct Buffers {
    std::mutex mutex;
    std::map<CUdeviceptr, Handle<Resident>> by_end;
};

class ListedMemory final : public Memory {
public:
    ListedMemory(Slot& owner, std::size_t bytes, std::string description)
        : Memory{owner, owner.resident()->resource.memory, std::move(description)}, end_{address + bytes} {
        auto& buffers = per_process<Buffers>();
        const std::lock_guard lock{buffers.mutex};
        if (bytes != 0) buffers.by_end[end_] = owner.resident();
    }

    ~ListedMemory() override {
        auto& buffers = per_process<Buffers>();
        const std::lock_guard lock{buffers.mutex};
        // After a reset of the context, a new buffer may have the address of one that is gone.
        const auto listed = buffers.by_end.find(end_);
        if (listed != buffers.by_end.end() && listed->second.get() == slot->resident().get())
            buffers.by_end.erase(listed);
    }

private:
    CUdeviceptr end_;
};

}  // namespace

Handle<Resident> buffer_at(CUdeviceptr address) {
    auto& buffers = per_process<Buffers>();
    const std::lock_guard lock{buffers.mutex};
    const auto above = buffers.by_end.upper_bound(address);
    return above != buffers.by_end.end() && above->second->resource.memory <= address ? above->second
                                                                                      : Handle<Resident>{};
}

Region allocate(std::size_t count, std::size_t unit, const Placement& placement) {
    std::size_t bytes = 0;
    if (__builtin_mul_overflow(count, unit, &bytes)) {
        fail(Cause::too_large,
             fmt::format("a buffer of {} elements of {} bytes is larger than any address space", count, unit),
             "look for a negative count that was converted to size_t");
    }
    const std::string name = fmt::format("a buffer of {} bytes", bytes);
    const auto resident = make<Resident>(resolve_context(placement));
    const ContextScope scope{resident->resource.context, name};
    if (bytes != 0) {
        const RelaxedCapture relaxed{scope.cuda};
        expect_success(scope.cuda.mem_alloc(&resident->resource.memory, bytes), "allocate", name);
    }
    const auto slot = make<Slot>(*resident, Swappable::no);
    return {Handle<Memory>{new ListedMemory{*slot, bytes, name}}, 0, bytes, unit};
}

}  // namespace cuload::detail
