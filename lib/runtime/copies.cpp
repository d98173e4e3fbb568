#include "runtime/copies.hpp"

#include "runtime/resource.hpp"

namespace cuload::detail {

QueuedWrites::~QueuedWrites() {
    for (const auto& [stream, event] : by_stream_) {
        Resource released{context_};
        released.object.event = event;
    }
}

void QueuedWrites::note(CUstream stream) {
    constexpr std::size_t most_kept = 64;
    const Driver& cuda = driver();
    unsigned long long id = 0;
    expect_success(cuda.stream_get_id(stream, &id), "use the stream");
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

void QueuedWrites::come_before(const SideStream& later) const {
    for (const auto& [stream, event] : by_stream_) later.wait_for(event);
}

}  // namespace cuload::detail
