#include "runtime/capture.hpp"

#include <algorithm>

namespace cuload::detail {
namespace {

/// Runs on a thread of the driver's, which must not call the driver.
void drop(void* holdings) {
    const DeferReleases deferred;
    delete static_cast<Holdings*>(holdings);
}

}  // namespace

void Holdings::add(const Handle<Counted>& owner) {
    if (owner && std::ranges::count(kept, owner.get(), &Handle<Counted>::get) == 0) kept.push_back(owner);
}

void Holdings::add_buffers(Bytes value) {
    for_each_buffer_in(value, [&](const Handle<Resource>& buffer) { add(buffer); });
}

void give_to_graph(const Driver& cuda, CUgraph graph, Holdings held) {
    auto holdings = std::make_unique<Holdings>(std::move(held));
    CUuserObject object = nullptr;
    expect_success(cuda.user_object_create(&object, holdings.get(), drop, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC),
                   "tie the module to the graph");
    [[maybe_unused]] const Holdings* const owned_by_object = holdings.release();

    const CUresult result = cuda.graph_retain_user_object(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
    if (result != CUDA_SUCCESS) cuda.user_object_release(object, 1);
    expect_success(result, "tie the module to the graph");
}

}  // namespace cuload::detail
