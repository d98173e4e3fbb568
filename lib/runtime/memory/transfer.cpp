#include "runtime/memory/transfer.hpp"

#include <algorithm>
#include <list>

#include "support/error.hpp"
#include "support/lazy.hpp"

namespace cuload::detail {
namespace {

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

}  // namespace

unsigned memory_type_of(const void* pointer) {
    CUpointer_attribute which = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    unsigned type = 0;
    void* answer = &type;
    driver().pointer_get_attributes(1, &which, &answer, reinterpret_cast<CUdeviceptr>(pointer));
    return type;
}

void refuse_range(const DataBinding& binding, std::size_t end) {
    fail(Cause::out_of_range,
         fmt::format("a reload has shortened {} to {} bytes, and this part of it ends at {}", binding.name,
                     binding.bytes.load(), end),
         "take the slice again");
}

void Transfer::refuse_wait() const {
    fail(Cause::invalid_argument,
         fmt::format("cannot {} {} and wait for it: the stream is being captured", doing_, binding_.name),
         "use the _async form during a capture");
}

void Transfer::tie(const DataBinding& binding, const void* other_memory) const {
    if (graph_ == nullptr) return;
    Holdings holdings{.kept = {binding.keeper()}};
    holdings.add_buffers(std::as_bytes(std::span{&other_memory, 1}));
    give_to_graph(cuda(), graph_, std::move(holdings));
}

void Transfer::send_snapshot(CUdeviceptr target, Bytes bytes) const {
    const Blob snapshot = Blob::copy_of(bytes);
    Holdings holdings{{binding_.keeper()}, snapshot};
    holdings.add_buffers(bytes);
    give_to_graph(cuda(), graph_, std::move(holdings));
    check(cuda().copy_to_device(target, snapshot.bytes().data(), bytes.size(), stream_));
}

void Transfer::send_large(CUdeviceptr target, Bytes bytes) const {
    Staging staging;
    const std::span<std::byte> block = staging.bytes();
    for (std::size_t done = 0; done < bytes.size(); done += block.size())
        send_through(block.data(), target + done, bytes.subspan(done, std::min(block.size(), bytes.size() - done)));
}

}  // namespace cuload::detail
