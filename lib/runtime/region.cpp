#include <algorithm>
#include <cstring>
#include <cuload/buffer.hpp>
#include <list>

#include "runtime/capture.hpp"
#include "runtime/slot.hpp"
#include "support/lazy.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

CUdeviceptr device_address(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

/// Pageable memory for large writes to pass through, kept for the next. One for each thread would be gone by the
/// time that the destructors of statics run.
class Staging {
public:
    Staging() {
        const std::lock_guard lock{pool_.mutex};
        if (!pool_.idle.empty()) taken_.splice(taken_.end(), pool_.idle, pool_.idle.begin());
        if (taken_.empty()) taken_.emplace_back();
    }
    Staging(const Staging&) = delete;
    Staging& operator=(const Staging&) = delete;
    ~Staging() {
        const std::lock_guard lock{pool_.mutex};
        pool_.idle.splice(pool_.idle.begin(), taken_);
    }

    std::span<std::byte> bytes() { return taken_.front(); }

private:
    using Blocks = std::list<std::array<std::byte, std::size_t{1} << 20>>;
    struct Pool {
        std::mutex mutex;
        Blocks idle;
    };

    Pool& pool_ = immortal<Pool>();
    Blocks taken_;
};

/// One operation on one stream: it ties memory to a graph that captures it, and waits at the end if asked to.
class Transfer {
public:
    /// `doing` completes "cannot ... NAME".
    Transfer(const Memory& memory, std::string_view doing, CUstream stream, Wait wait)
        : scope_{memory.slot->context, memory.name},
          memory_{memory},
          doing_{doing},
          stream_{stream},
          wait_{wait},
          graph_{capturing_graph(scope_.cuda, stream)} {
        if (graph_ == nullptr || wait == Wait::no) return;
        fail(Cause::invalid_argument,
             fmt::format("cannot {} {} and wait for it: the stream is being captured", doing, memory.name),
             "use the _async form during a capture");
    }

    const Driver& cuda() const noexcept { return scope_.cuda; }
    void check(CUresult result) const { expect_success(result, doing_, memory_.name); }

    /// The slot must be held.
    void tie(const Slot& slot, const void* other_memory = nullptr) const {
        if (graph_ == nullptr) return;
        Holdings holdings{.residents = {slot.resident()}};
        holdings.add_buffers(std::as_bytes(std::span{&other_memory, 1}));
        give_to_graph(cuda(), graph_, std::move(holdings));
    }

    /// The slot must be held. Whatever kind of memory `bytes` are in, they may die once the transfer is over.
    void send(CUdeviceptr target, Bytes bytes) const {
        if (graph_ != nullptr) {
            const Blob snapshot = Blob::copy_of(bytes);
            Holdings holdings{{memory_.slot->resident()}, snapshot};
            holdings.add_buffers(bytes);
            give_to_graph(cuda(), graph_, std::move(holdings));
            check(cuda().copy_to_device(target, snapshot.bytes().data(), bytes.size(), stream_));
        } else if (wait_ == Wait::yes) {
            check(cuda().copy_to_device(target, bytes.data(), bytes.size(), stream_));
        } else if (bytes.size() <= small_write) {
            std::array<std::byte, small_write> staging;
            send_through(staging, target, bytes);
        } else {
            send_through(Staging{}.bytes(), target, bytes);
        }
    }

    void finish() const {
        if (wait_ == Wait::yes) check(cuda().stream_synchronize(stream_));
    }

private:
    static constexpr std::size_t small_write = 4096;

    /// The driver reads pinned memory when the stream gets to it, but is done with pageable memory on return.
    void send_through(std::span<std::byte> staging, CUdeviceptr target, Bytes bytes) const {
        for (std::size_t done = 0; done < bytes.size(); done += staging.size()) {
            const std::size_t size = std::min(staging.size(), bytes.size() - done);
            std::memcpy(staging.data(), &bytes[done], size);
            check(cuda().copy_to_device(target + done, staging.data(), size, stream_));
        }
    }

    ContextScope scope_;
    const Memory& memory_;
    std::string_view doing_;
    CUstream stream_;
    Wait wait_;
    CUgraph graph_;
};

/// Runs `queue(transfer, address)` with the slot held, and lets go of it before waiting.
template <class Queue>
void transfer(const Region& region, std::string_view doing, CUstream stream, Wait wait, Queue queue) {
    const Memory& memory = region.memory();
    const Transfer transfer{memory, doing, stream, wait};
    if (region.bytes() != 0) {
        const auto held = memory.slot->hold();
        queue(transfer, memory.address + region.offset());
    }
    transfer.finish();
}

void refuse_null(const void* pointer, const Region& region) {
    if (pointer != nullptr || region.bytes() == 0) return;
    fail(Cause::invalid_argument, fmt::format("a null pointer was given for a copy of {}", region.memory().name),
         "pass device memory");
}

}  // namespace

Region::Region(Handle<Memory> memory, std::size_t offset, std::size_t bytes, std::size_t unit) noexcept
    : memory_{std::move(memory)}, offset_{offset}, bytes_{bytes}, unit_{unit} {}

Memory& Region::memory() const {
    if (!memory_)
        fail(Cause::invalid_argument, "this Global or Buffer is empty: default-constructed or moved from",
             "assign it one first");
    return *memory_;
}

void Region::expect_count(std::size_t count) const {
    if (memory_ && count * unit_ == bytes_) return;
    fail(Cause::out_of_range,
         fmt::format("{} has {} here, but {} were given", memory().name, counted(size(), "element"), count),
         "give them all, or name a part with slice(first, count)");
}

void* Region::address() const {
    const auto held = memory().slot->peek();
    return reinterpret_cast<void*>(memory_->address + offset_);
}

Variable Region::variable() const {
    const auto held = memory().slot->peek();
    return memory_->variable != nullptr ? *memory_->variable : Variable{{.name = memory_->name}, Space::global, bytes_};
}

Region Region::slice(std::size_t first, std::size_t count) const {
    if (!memory_ || first > size() || count > size() - first) {
        fail(Cause::out_of_range,
             fmt::format("{} has {}, so a slice of {} from index {} does not fit", memory().name,
                         counted(size(), "element"), count, first),
             "slice takes the first index and a count");
    }
    return {memory_, offset_ + first * unit_, count * unit_, unit_};
}

void Region::write(const void* values, std::size_t count, Stream stream, Wait wait) const {
    expect_count(count);
    transfer(*this, "write", stream, wait, [&](const Transfer& job, CUdeviceptr address) {
        job.send(address, {static_cast<const std::byte*>(values), bytes_});
    });
}

void Region::read(void* values, std::size_t count, Stream stream, Wait wait) const {
    expect_count(count);
    const bool blocking = stream == nullptr && wait == Wait::yes;  // one call does it all
    transfer(*this, "read", stream, blocking ? Wait::no : wait, [&](const Transfer& job, CUdeviceptr address) {
        job.tie(*memory_->slot);
        job.check(blocking ? job.cuda().copy_to_host_now(values, address, bytes_)
                           : job.cuda().copy_to_host(values, address, bytes_, stream));
    });
}

void Region::fill(const void* value, Stream stream, Wait wait) const {
    const Bytes element{static_cast<const std::byte*>(value), unit_};
    transfer(*this, "fill", stream, wait, [&](const Transfer& job, CUdeviceptr address) {
        job.tie(*memory_->slot);
        if (std::ranges::count(element, element[0]) == std::ssize(element)) {
            job.check(job.cuda().memset_8(address, std::to_integer<unsigned char>(element[0]), bytes_, stream));
        } else if (unsigned word = 0; unit_ == sizeof word && address % sizeof word == 0) {
            std::memcpy(&word, value, sizeof word);
            job.check(job.cuda().memset_32(address, word, size(), stream));
        } else {
            job.send(address, element);
            for (std::size_t done = unit_; done < bytes_; done *= 2) {
                job.check(job.cuda().copy_on_device(address + done, address, std::min(done, bytes_ - done), stream));
            }
        }
    });
}

void Region::copy_from(const Region& source, Stream stream, Wait wait) const {
    const Memory& from = source.memory();
    expect_count(source.size());
    const Transfer job{*memory_, "copy to", stream, wait};
    if (!is_alive(job.cuda(), from.slot->context))
        fail_in_driver(CUDA_ERROR_CONTEXT_IS_DESTROYED, "copy from", from.name);
    if (bytes_ != 0) {
        const Slot* const slots[] = {memory_->slot.get(), from.slot.get()};
        const auto [first, second] = std::minmax(slots[0], slots[1], std::less{});  // one order for every thread
        const auto held_first = first->hold();
        const auto held_second = second == first ? std::shared_lock<SwapLock>{} : second->hold();

        const CUdeviceptr target = memory_->address + offset_;
        const CUdeviceptr origin = from.address + source.offset_;
        if (target < origin + bytes_ && origin < target + bytes_) {
            fail(Cause::invalid_argument, fmt::format("cannot copy a part of {} over itself", from.name),
                 "copy through a Buffer");
        }
        for (const Slot* const slot : slots) job.tie(*slot);
        job.check(job.cuda().copy_on_device(target, origin, bytes_, stream));
    }
    job.finish();
}

void Region::copy_from(const void* device_source, Stream stream, Wait wait) const {
    refuse_null(device_source, *this);
    transfer(*this, "copy to", stream, wait, [&](const Transfer& job, CUdeviceptr address) {
        job.tie(*memory_->slot, device_source);
        job.check(job.cuda().copy_on_device(address, device_address(device_source), bytes_, stream));
    });
}

void Region::copy_to(const Region& target, Stream stream, Wait wait) const {
    if (target.size() < size()) {
        fail(Cause::out_of_range,
             fmt::format("cannot copy {} of {} to {}, which has room for {}", counted(size(), "element"), memory().name,
                         target.memory().name, target.size()),
             "name a part with slice(first, count)");
    }
    target.slice(0, size()).copy_from(*this, stream, wait);
}

void Region::copy_to(void* device_target, Stream stream, Wait wait) const {
    refuse_null(device_target, *this);
    transfer(*this, "copy from", stream, wait, [&](const Transfer& job, CUdeviceptr address) {
        job.tie(*memory_->slot, device_target);
        job.check(job.cuda().copy_on_device(device_address(device_target), address, bytes_, stream));
    });
}

}  // namespace cuload::detail
