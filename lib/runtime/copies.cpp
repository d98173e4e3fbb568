#include "runtime/copies.hpp"

#include "runtime/resource.hpp"
#include "support/error.hpp"

namespace cuload::detail {

QueuedWrites::~QueuedWrites() {
    for (const auto& [stream, event] : by_stream_) {
        Resource released{context_};
        released.object.event = event;
    }
}

QueuedWrites::Id QueuedWrites::id_of(CUstream stream) {
    Id id = 0;
    expect_success(driver().stream_get_id(stream, &id), "use the stream");
    return id;
}

void QueuedWrites::note(CUstream stream, Id id) {
    constexpr std::size_t most_kept = 64;
    const Driver& cuda = driver();
    auto last = by_stream_.find(id);
    if (last == by_stream_.end()) {
        const RelaxedCapture relaxed{cuda};
        std::erase_if(by_stream_, [&](const auto& each) {
            return by_stream_.size() >= most_kept && cuda.event_query(each.second) == CUDA_SUCCESS &&
                   cuda.event_destroy(each.second) == CUDA_SUCCESS;
        });
        CUevent event = nullptr;
        expect_success(cuda.event_create(&event, CU_EVENT_DISABLE_TIMING), "keep track of a write");
        last = by_stream_.emplace(id, event).first;
    }
    // An event is of no use on a stream of another context, such as a green one.
    if (cuda.event_record(last->second, stream) != CUDA_SUCCESS)
        expect_success(cuda.stream_synchronize(stream), "keep track of a write");
}

void QueuedWrites::come_before(Id earlier, CUstream later) const {
    if (const auto last = by_stream_.find(earlier); last != by_stream_.end())
        expect_success(driver().stream_wait_event(later, last->second, 0), "order two writes");
}

void Copies::refuse_capture() {
    fail(Cause::invalid_argument, "a plugin was reloaded while a write to its constant was being captured",
         "reload after the capture has ended");
}

void QueuedWrites::come_before(const SideStream& later) const {
    for (const auto& [stream, event] : by_stream_) later.wait_for(event);
}

}  // namespace cuload::detail
