#include "runtime/resource.hpp"

#include <cuload/module.hpp>
#include <list>
#include <mutex>
#include <utility>

#include "runtime/capture.hpp"
#include "support/lazy.hpp"
#include "support/log.hpp"

namespace cuload {
namespace detail {
namespace {

thread_local bool deferring = false;

struct Queue {
    std::mutex mutex;
    std::list<DriverObject> waiting;
};

CUresult give_back(const Driver& cuda, const DriverObject& resource, bool context_alive) noexcept {
    const RelaxedCapture relaxed{cuda};
    if (resource.library != nullptr) return cuda.library_unload(resource.library);  // it outlives any context
    if (resource.retains_primary) return cuda.primary_release(resource.context.device);
    if (!context_alive) return CUDA_SUCCESS;
    if (resource.event != nullptr) return cuda.event_destroy(resource.event);
    return resource.module != nullptr ? cuda.module_unload(resource.module) : cuda.mem_free(resource.memory);
}

/// False if it must wait for a better moment. Other failures mean that the context or the driver is gone,
/// and the resource with it.
bool try_release(const DriverObject& resource) noexcept {
    const Driver* const cuda = try_driver();
    if (cuda == nullptr) return true;

    // A retain outlasts a reset, and its release may be the end of the context, which must then not be current.
    const bool alive = !resource.retains_primary && is_alive(*cuda, resource.context);
    CUresult result = alive ? cuda->ctx_push(resource.context.handle) : CUDA_SUCCESS;
    if (result == CUDA_SUCCESS) {
        result = alive && capture_is_visible(*cuda) ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED
                                                    : give_back(*cuda, resource, alive);
        CUcontext popped = nullptr;
        if (alive) cuda->ctx_pop(&popped);
    }
    // NOT_PERMITTED is the answer inside a stream's host callback.
    return result != CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED && result != CUDA_ERROR_NOT_PERMITTED;
}

}  // namespace

Resource::~Resource() {
    if (object.module == nullptr && object.library == nullptr && object.memory == 0 && object.event == nullptr &&
        !object.retains_primary)
        return;
    if (!deferring && try_release(object)) return;
    try {
        auto& queue = immortal<Queue>();
        const std::lock_guard lock{queue.mutex};
        queue.waiting.push_back(std::move(object));
    } catch (const std::exception&) {
        if (swap_locks_held == 0) write_log(LogLevel::error, "out of memory: a module or a buffer stays on the device");
    }
}

Handle<Resource> retain_primary(const Context& context) {
    if (context.primary == nullptr) return {};
    auto retention = make<Resource>(context);
    const RelaxedCapture relaxed{driver()};
    CUcontext primary = nullptr;
    expect_success(driver().primary_retain(&primary, context.device), "retain the device's primary context");
    retention->object.retains_primary = true;
    return retention;
}

Lease::Lease(const Placement& placement) : context{resolve_context(placement)}, retention_{retain_primary(context)} {
    collect();
}

Lease::~Lease() {
    if (!deferring) collect();
}

DeferReleases::DeferReleases() noexcept : previous_{std::exchange(deferring, true)} {}

DeferReleases::~DeferReleases() { deferring = previous_; }

}  // namespace detail

std::size_t collect() noexcept {
    detail::drop_ended_graphs();
    auto& queue = detail::immortal<detail::Queue>();
    std::list<detail::DriverObject> taken;
    {
        const std::lock_guard lock{queue.mutex};
        taken.swap(queue.waiting);
    }
    if (taken.empty()) return 0;
    std::size_t released = 0;
    taken.remove_if([&](const detail::DriverObject& each) {
        const bool is_gone = detail::try_release(each);
        released += is_gone && !each.retains_primary ? 1 : 0;
        return is_gone;
    });
    const std::lock_guard lock{queue.mutex};
    queue.waiting.splice(queue.waiting.end(), taken);
    return released;
}

}  // namespace cuload
