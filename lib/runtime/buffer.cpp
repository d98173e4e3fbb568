#include <cuload/buffer.hpp>

#include "runtime/slot.hpp"

namespace cuload::detail {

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
    return {make<Memory>(*slot, resident->resource.memory, name), 0, bytes, unit};
}

}  // namespace cuload::detail
