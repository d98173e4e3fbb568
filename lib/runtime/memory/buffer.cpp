#include <fmt/core.h>

#include <cuload/buffer.hpp>
#include <cuload/module.hpp>
#include <map>
#include <thread>

#include "runtime/binding.hpp"
#include "runtime/capture.hpp"
#include "support/error.hpp"
#include "support/lazy.hpp"

namespace cuload::detail {
namespace {

/// Every live buffer by its end, for captured work to hold on to.
struct Buffers {
    std::mutex mutex;
    std::map<CUdeviceptr, Handle<Resource>> by_end;
};

/// A bit for each device that has had a buffer.
std::atomic<std::uint64_t> devices_with_buffers = 0;

std::uint64_t bit_of(CUdevice device) { return std::uint64_t{1} << static_cast<unsigned>(device) % 64; }

class BufferBinding final : public DataBinding {
public:
    BufferBinding(const Handle<Lease>& its_lease, const Handle<Resource>& memory, std::size_t size,
                  std::string description)
        : DataBinding{its_lease, memory, size, std::move(description)} {
        auto& buffers = per_process<Buffers>();
        const std::lock_guard locked{buffers.mutex};
        devices_with_buffers |= bit_of(context.device);
        if (size != 0) buffers.by_end[storage.address + size] = memory;
    }

    ~BufferBinding() override {
        auto& buffers = per_process<Buffers>();
        const std::lock_guard locked{buffers.mutex};
        // After a reset of the context, a new buffer may have the address of one that is gone.
        const auto listed = buffers.by_end.find(storage.address + bytes);
        if (listed != buffers.by_end.end() && listed->second.get() == allocation.get()) buffers.by_end.erase(listed);
    }
};

/// The driver tells of a graph's end some time after it was destroyed, so memory that is short may be on its way back.
CUresult allocate_patiently(const Driver& cuda, CUdeviceptr& memory, std::size_t bytes) {
    const RelaxedCapture relaxed{cuda};
    CUresult result = cuda.mem_alloc(&memory, bytes);
    for (int waits = 0; result == CUDA_ERROR_OUT_OF_MEMORY && waits < 50 && graphs_hold_anything(); ++waits) {
        std::this_thread::sleep_for(std::chrono::milliseconds{5});
        collect();
        result = cuda.mem_alloc(&memory, bytes);
    }
    return result;
}

}  // namespace

Handle<Resource> buffer_at(CUdeviceptr address) {
    auto& buffers = per_process<Buffers>();
    const std::lock_guard lock{buffers.mutex};
    const auto above = buffers.by_end.upper_bound(address);
    return above != buffers.by_end.end() && above->second->object.memory <= address ? above->second
                                                                                    : Handle<Resource>{};
}

bool has_buffers_beyond(CUdevice device) noexcept {
    return (devices_with_buffers.load(std::memory_order_relaxed) & ~bit_of(device)) != 0;
}

Region allocate(std::size_t count, std::size_t unit, const Placement& placement) {
    std::size_t bytes = 0;
    if (__builtin_mul_overflow(count, unit, &bytes)) {
        fail(Cause::too_large,
             fmt::format("a buffer of {} elements of {} bytes is larger than any address space", count, unit),
             "look for a negative count that was converted to size_t");
    }
    const std::string name = fmt::format("a buffer of {} bytes", bytes);
    const auto lease = make<Lease>(placement);
    const auto memory = make<Resource>(lease->context);
    const ContextScope scope{memory->object.context, name};
    if (bytes != 0) expect_success(allocate_patiently(scope.cuda, memory->object.memory, bytes), "allocate", name);
    return {make<BufferBinding>(lease, memory, bytes, name), 0, Region::whole, unit};
}

}  // namespace cuload::detail
