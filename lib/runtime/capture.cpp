#include "runtime/capture.hpp"

#include <algorithm>
#include <list>
#include <mutex>

#include "support/lazy.hpp"

namespace cuload::detail {
namespace {

struct Share {
    Holdings held;
    GraphEnd end;
};

struct Shares {
    std::mutex mutex;
    /// Should cuload be unloaded, they stay with their graphs.
    std::list<Share*> all;
    /// How many were left after the last look for those that have ended.
    std::size_t lasting = 0;
};

struct Witnesses {
    struct Witness {
        Context context;
        CUstream stream;
        CUgraph graph;
    };

    /// Needs the mutex.
    void drop_ended() noexcept {
        const Driver* const cuda = all.empty() ? nullptr : try_driver();
        std::erase_if(all, [&](const Witness& each) {
            if (cuda == nullptr || !is_alive(*cuda, each.context)) return true;
            const RelaxedCapture relaxed{*cuda};
            CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
            cuda->stream_is_capturing(each.stream, &status);
            if (status == CU_STREAM_CAPTURE_STATUS_NONE) cuda->stream_destroy(each.stream);
            return status == CU_STREAM_CAPTURE_STATUS_NONE;
        });
    }

    std::mutex mutex;
    std::vector<Witness> all;
};

}  // namespace

void witness_capture(CUstream stream, CUgraph graph) {
    constexpr std::string_view doing = "keep track of a capture";
    auto& witnesses = per_process<Witnesses>();
    const std::lock_guard lock{witnesses.mutex};
    witnesses.drop_ended();
    if (std::ranges::count(witnesses.all, graph, &Witnesses::Witness::graph) != 0) return;

    const Driver& cuda = driver();
    const RelaxedCapture relaxed{cuda};
    const Context context = resolve_context({});
    CUcontext of_stream = nullptr;
    expect_success(cuda.stream_get_ctx(stream, &of_stream), doing);
    if (of_stream != context.handle) return;  // an event is of no use on a stream of another context
    CUstream own = nullptr;
    expect_success(cuda.stream_create(&own, CU_STREAM_NON_BLOCKING), doing);
    witnesses.all.push_back({context, own, graph});
    CUevent event = nullptr;
    expect_success(cuda.event_create(&event, CU_EVENT_DISABLE_TIMING), doing);
    // It forks and joins at once, which adds nothing to the graph.
    CUresult result = CUDA_SUCCESS;
    for (const auto& [from, to] : {std::pair{stream, own}, std::pair{own, stream}}) {
        if (result == CUDA_SUCCESS) result = cuda.event_record(event, from);
        if (result == CUDA_SUCCESS) result = cuda.stream_wait_event(to, event, 0);
    }
    cuda.event_destroy(event);
    expect_success(result, doing);
}

bool is_witnessed_capture_open() noexcept {
    auto& witnesses = per_process<Witnesses>();
    const std::lock_guard lock{witnesses.mutex};
    witnesses.drop_ended();
    return !witnesses.all.empty();
}

void Holdings::add(const Handle<Counted>& owner) {
    if (owner && std::ranges::count(kept, owner.get(), &Handle<Counted>::get) == 0) kept.push_back(owner);
}

void Holdings::add_buffers(Bytes value) {
    for_each_buffer_in(value, [&](const Handle<Resource>& buffer) { add(buffer); });
}

GraphEnd give_to_graph(const Driver& cuda, CUgraph graph, Holdings held) {
    const GraphEnd end = std::make_shared<CallbackFlag>();
    auto share = std::make_unique<Share>(Share{std::move(held), end});
    std::list<Share*> listed{share.get()};
    CUuserObject object = nullptr;
    expect_success(
        cuda.user_object_create(&object, end->data(), CallbackFlag::callback(), 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC),
        "tie the module to the graph");
    [[maybe_unused]] const Share* const owned_by_list = share.release();

    auto& shares = per_process<Shares>();
    std::unique_lock lock{shares.mutex};
    shares.all.splice(shares.all.end(), listed);
    const bool has_doubled = shares.all.size() > 2 * shares.lasting + 16;
    lock.unlock();

    const CUresult result = cuda.graph_retain_user_object(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
    if (result != CUDA_SUCCESS) cuda.user_object_release(object, 1);
    expect_success(result, "tie the module to the graph");
    if (has_doubled) drop_ended_graphs();  // or a program that only captures would grow
    return end;
}

void drop_ended_graphs() noexcept {
    is_witnessed_capture_open();  // which destroys the streams that are no longer needed
    auto& shares = per_process<Shares>();
    std::list<Share*> ended;
    {
        const std::lock_guard lock{shares.mutex};
        for (auto each = shares.all.begin(); each != shares.all.end();) {
            const auto share = each++;
            if ((*share)->end->is_set()) ended.splice(ended.end(), shares.all, share);
        }
        shares.lasting = shares.all.size();
    }
    const DeferReleases deferred;
    for (const Share* const share : ended) delete share;
}

bool graphs_hold_anything() {
    auto& shares = per_process<Shares>();
    const std::lock_guard lock{shares.mutex};
    return !shares.all.empty();
}

}  // namespace cuload::detail
