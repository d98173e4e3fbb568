#include <atomic>
#include <cuload/detail/handle.hpp>

namespace cuload::detail {

Counted::~Counted() = default;

void Counted::retain() const noexcept { std::atomic_ref{owners_}.fetch_add(1, std::memory_order_relaxed); }

void Counted::release() const noexcept {
    if (std::atomic_ref{owners_}.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
}

}  // namespace cuload::detail
