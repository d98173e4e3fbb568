#include "dynamic/launches.hpp"

#include <algorithm>

#include "names/demangle.hpp"
#include "runtime/capture.hpp"
#include "support/error.hpp"

namespace cuload::detail {
namespace {

/// The same on every GPU, so that a result which depends on the block does not depend on the machine.
Dim block_for(const Dim& threads, int max_threads) {
    Dim block = threads.y > 1 ? Dim{16, 16} : Dim{256};
    if (threads.z > 1) block = {8, 8, 4};
    for (std::int64_t* const side : {&block.z, &block.y, &block.x}) {
        while (*side > 1 && block.x * block.y * block.z > max_threads) *side /= 2;
    }
    return block;
}

/// How many of `unit` cover `size`. What is out of range stays so, for the launch to refuse.
Dim covering(const Dim& size, const Dim& unit) {
    const auto count = [](std::int64_t all, std::int64_t each) {
        return all < 1 || each < 1 ? all : (all - 1) / each + 1;
    };
    return {count(size.x, unit.x), count(size.y, unit.y), count(size.z, unit.z)};
}

void order(const Driver& cuda, Stream earlier, Stream later) {
    CUevent event = nullptr;
    expect_success(cuda.event_create(&event, CU_EVENT_DISABLE_TIMING), "order two streams");
    CUresult result = cuda.event_record(event, earlier);
    if (result == CUDA_SUCCESS) result = cuda.stream_wait_event(later, event, 0);
    cuda.event_destroy(event);
    expect_success(result, "order two streams");
}

}  // namespace

std::optional<Launch> launch_for(const Overload& overload, int max_threads, const Extent& extent) {
    const KernelInfo& kernel = overload.kernel;
    const auto refuse = [&](std::string_view why, std::string hint) {
        fail(Cause::invalid_launch, fmt::format("{} {}", without_parameters(kernel.name), why), std::move(hint));
    };
    const std::optional<Dim> required = kernel.tile ? Dim{} : kernel.required_block;
    const std::optional<Dim> block = extent.block ? extent.block : required;
    if (extent.threads && extent.grid)
        refuse("was given both threads and a grid", "give one of them; the grid is worked out from the threads");
    if (!extent.threads && !(extent.grid ? block : extent.block))
        refuse("was not told how many threads to run", "give threads=n, or grid= and block=");
    if (overload.needs_shared && !extent.shared_bytes)
        refuse("uses extern __shared__, but was given no size for it", "give shared_bytes=, in bytes");

    Launch launch{.grid = extent.grid.value_or(Dim{}),
                  .block = block ? *block : block_for(extent.threads.value(), max_threads),
                  .cluster = extent.cluster.value_or(Dim{}),
                  .shared_bytes = extent.shared_bytes.value_or(0)};
    if (extent.threads) {
        const Dim cluster = kernel.required_cluster.value_or(launch.cluster);
        const Dim clusters = covering(covering(*extent.threads, launch.block), cluster);
        launch.grid = kernel.grid_counts_clusters
                          ? clusters
                          : Dim{clusters.x * cluster.x, clusters.y * cluster.y, clusters.z * cluster.z};
    }
    const Dim& asked = extent.threads ? *extent.threads : launch.grid;
    return std::min({asked.x, asked.y, asked.z}) == 0 ? std::nullopt : std::optional{launch};
}

void launch_in_order(const Launcher& launcher, const Launch& launch, std::span<const void* const> arguments,
                     const Ordering& ordering) {
    if (ordering.others.empty() && !ordering.waits) return launcher.kernel.launch(launch, arguments);
    const ContextScope scope{launcher.context, "the stream"};
    if (capturing_graph(scope.cuda, launch.stream) != nullptr) return launcher.kernel.launch(launch, arguments);
    for (Stream other : ordering.others) order(scope.cuda, other, launch.stream);
    launcher.kernel.launch(launch, arguments);
    for (Stream other : ordering.others) order(scope.cuda, launch.stream, other);
    if (ordering.waits) expect_success(scope.cuda.stream_synchronize(launch.stream), "wait for a kernel");
}

Stream after_all(int device, std::span<const Stream> streams) {
    const ContextScope scope{resolve_context({device}), "the stream"};
    const auto is_captured = [&](Stream each) { return capturing_graph(scope.cuda, each) != nullptr; };
    if (const auto captured = std::ranges::find_if(streams, is_captured); captured != streams.end()) return *captured;
    const RelaxedCapture relaxed{scope.cuda};  // another device may be in a capture
    for (Stream other : streams.subspan(1)) expect_success(scope.cuda.stream_synchronize(other), "wait for a stream");
    return streams.front();
}

}  // namespace cuload::detail
