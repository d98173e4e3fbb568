#include "runtime/memory/scatter.hpp"

#include <algorithm>
#include <mutex>

#include "runtime/resource.hpp"
#include "support/lazy.hpp"

namespace cuload::detail {
namespace {

constexpr std::string_view writing_batch = "write a batch";

struct Source {
    Handle<Resource> done;
    std::vector<std::byte> bytes;

    bool is_free(const Driver& cuda) const {
        return !is_alive(cuda, done->object.context) || cuda.event_query(done->object.event) == CUDA_SUCCESS;
    }
};

struct Pool {
    /// Not held while a call may wait for a stream. A source that is in use then is out of `sources`.
    std::mutex mutex;
    std::vector<Source> sources;
};

/// Empty if so many are in flight that the streams must be far behind anyway.
std::optional<Source> take_source(const Driver& cuda, const Context& context) {
    constexpr std::size_t most = 16;
    auto& [mutex, sources] = immortal<Pool>();
    const RelaxedCapture relaxed{cuda};
    Source source;
    {
        const std::lock_guard lock{mutex};
        const auto free = std::ranges::find_if(sources, [&](const Source& each) { return each.is_free(cuda); });
        if (free == sources.end() && sources.size() >= most) return std::nullopt;
        if (free != sources.end()) {
            source = std::move(*free);
            sources.erase(free);
        }
    }
    if (!source.done || source.done->object.context.id != context.id) {
        source.done = make<Resource>(context);
        expect_success(cuda.event_create(&source.done->object.event, CU_EVENT_DISABLE_TIMING), writing_batch);
    }
    return source;
}

}  // namespace

Scatter::~Scatter() {
    const Driver* const cuda = has_sent_ ? try_driver() : nullptr;
    if (cuda == nullptr) return;
    auto& [mutex, sources] = immortal<Pool>();
    const RelaxedCapture relaxed{*cuda};
    const std::lock_guard lock{mutex};
    std::erase_if(sources, [&](const Source& each) { return each.is_free(*cuda); });
}

void Scatter::clear() noexcept {
    targets_.clear();
    sizes_.clear();
}

void Scatter::add(CUdeviceptr target, std::size_t bytes) {
    targets_.push_back(target);
    sizes_.push_back(bytes);
}

bool Scatter::send(const Context& context, CUstream stream, std::vector<std::byte>& values) {
    constexpr std::size_t fewest = 4;
    const Driver& cuda = driver();
    const bool is_legacy = stream == nullptr || stream == CU_STREAM_LEGACY;
    if (cuda.copy_batch == nullptr || is_legacy || targets_.size() < fewest) return false;
    std::optional<Source> source = take_source(cuda, context);
    if (!source) return false;

    sources_.clear();
    auto next = reinterpret_cast<CUdeviceptr>(values.data());
    for (const std::size_t size : sizes_) sources_.push_back(std::exchange(next, next + size));
    source->bytes.swap(values);
    CopyAttributes attributes;
    std::size_t first = 0;
    CUresult result = cuda.copy_batch(targets_.data(), sources_.data(), sizes_.data(), targets_.size(), &attributes,
                                      &first, 1, stream);
    // An event is of no use on a stream of another context, such as a green one.
    if (cuda.event_record(source->done->object.event, stream) != CUDA_SUCCESS)
        result = std::max(result, cuda.stream_synchronize(stream));
    has_sent_ = true;
    {
        auto& [mutex, sources] = immortal<Pool>();
        const std::lock_guard lock{mutex};
        sources.push_back(*std::move(source));
    }
    expect_success(result, writing_batch);
    return true;
}

}  // namespace cuload::detail
