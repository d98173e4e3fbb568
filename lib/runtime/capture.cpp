#include "runtime/capture.hpp"

namespace cuload::detail {
namespace {

struct Holdings {
    Handle<Resident> resident;
    Blob snapshot;
};

/// Runs on a thread of the driver's, which must not call the driver.
void drop(void* holdings) {
    const DeferReleases deferred;
    delete static_cast<Holdings*>(holdings);
}

}  // namespace

void give_to_graph(const Driver& cuda, CUgraph graph, const Handle<Resident>& resident, const Blob& snapshot) {
    auto holdings = std::make_unique<Holdings>(Holdings{resident, snapshot});
    CUuserObject object = nullptr;
    expect_success(cuda.user_object_create(&object, holdings.get(), drop, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC),
                   "tie the module to the graph");
    [[maybe_unused]] const Holdings* const owned_by_object = holdings.release();

    const CUresult result = cuda.graph_retain_user_object(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
    if (result != CUDA_SUCCESS) cuda.user_object_release(object, 1);
    expect_success(result, "tie the module to the graph");
}

}  // namespace cuload::detail
