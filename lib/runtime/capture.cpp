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

}  // namespace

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
