#include "runtime/memory/transfer.hpp"

#include <algorithm>
#include <cstring>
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

void check_range(const DataBinding& binding, std::size_t offset, std::size_t bytes) {
    if (offset + bytes <= binding.bytes) return;
    fail(Cause::out_of_range,
         fmt::format("a reload has shortened {} to {} bytes, and this part of it ends at {}", binding.name,
                     binding.bytes.load(), offset + bytes),
         "take the slice again");
}

Transfer::Transfer(const DataBinding& binding, std::string_view doing, CUstream stream, Wait wait)
    : scope_{binding.context, binding.name},
      binding_{binding},
      doing_{doing},
      stream_{stream},
      wait_{wait},
      graph_{capturing_graph(scope_.cuda, stream)} {
    if (graph_ == nullptr || wait == Wait::no) return;
    fail(Cause::invalid_argument,
         fmt::format("cannot {} {} and wait for it: the stream is being captured", doing, binding.name),
         "use the _async form during a capture");
}

void Transfer::tie(const DataBinding& binding, const void* other_memory) const {
    if (graph_ == nullptr) return;
    Holdings holdings{.kept = {binding.keeper()}};
    holdings.add_buffers(std::as_bytes(std::span{&other_memory, 1}));
    give_to_graph(cuda(), graph_, std::move(holdings));
}

void Transfer::send(CUdeviceptr target, Bytes bytes) const {
    constexpr std::size_t small_write = 4096;
    if (graph_ != nullptr) {
        const Blob snapshot = Blob::copy_of(bytes);
        Holdings holdings{{binding_.keeper()}, snapshot};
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

/// The driver reads pinned memory when the stream gets to it, but is done with pageable memory on return.
void Transfer::send_through(std::span<std::byte> staging, CUdeviceptr target, Bytes bytes) const {
    for (std::size_t done = 0; done < bytes.size(); done += staging.size()) {
        const std::size_t size = std::min(staging.size(), bytes.size() - done);
        std::memcpy(staging.data(), &bytes[done], size);
        check(cuda().copy_to_device(target + done, staging.data(), size, stream_));
    }
}

}  // namespace cuload::detail
