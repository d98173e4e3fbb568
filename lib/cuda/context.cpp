#include "cuda/context.hpp"

#include <array>
#include <map>
#include <mutex>

#include "support/error.hpp"
#include "support/lazy.hpp"
#include "support/text.hpp"
#include "target/abilities.hpp"

namespace cuload::detail {
namespace {

struct Primaries {
    std::mutex mutex;
    std::map<CUdevice, Context> known;
};

bool is_primary_active(const Driver& cuda, CUdevice device) {
    unsigned flags = 0;
    int active = 0;
    return cuda.primary_get_state(device, &flags, &active) == CUDA_SUCCESS && active != 0;
}

Context primary_of(const Driver& cuda, CUdevice device) {
    auto& primaries = immortal<Primaries>();
    const std::lock_guard lock{primaries.mutex};
    Context& primary = primaries.known[device];
    // After a reset or its last release, it takes another retain to bring the context back, under a new id.
    if (primary.handle == nullptr || !is_alive(cuda, primary)) {
        const RelaxedCapture relaxed{cuda};
        const bool has_owner = is_primary_active(cuda, device);
        Context fresh{.device = device};
        expect_success(cuda.primary_retain(&fresh.handle, device), "start the device's primary context");
        const CUresult result = cuda.ctx_get_id(fresh.handle, &fresh.id);
        if (has_owner) cuda.primary_release(device);
        expect_success(result, "identify the primary context");
        fresh.primary = fresh.handle;
        primary = fresh;
    }
    return primary;
}

/// cudaDeviceReset leaves the dead primary context current, and the runtime would revive it too.
Context revive(const Driver& cuda, CUcontext dead) {
    CUdevice device = 0;
    if (cuda.ctx_get_device(&device) != CUDA_SUCCESS) {
        auto& primaries = immortal<Primaries>();
        const std::lock_guard lock{primaries.mutex};
        for (const auto& [ordinal, primary] : primaries.known) {
            if (primary.handle == dead) device = ordinal;
        }
    }
    const Context primary = primary_of(cuda, device);
    if (primary.handle != dead) fail_in_driver(CUDA_ERROR_CONTEXT_IS_DESTROYED, "use the current context");
    return primary;
}

bool current_is_green(const Driver& cuda, CUcontext current) noexcept {
    static thread_local std::pair<unsigned long long, bool> last{~0ULL, false};
    unsigned long long id = 0;
    if (cuda.stream_get_green_ctx == nullptr || cuda.ctx_get_id(current, &id) != CUDA_SUCCESS) return false;
    // Only a stream tells. The per-thread one does not, and asking about the legacy one ruins a capture.
    if (CUstream stream = nullptr;
        id != last.first && cuda.stream_create(&stream, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS) {
        void* green = nullptr;
        last = {id, cuda.stream_get_green_ctx(stream, &green) == CUDA_SUCCESS && green != nullptr};
        cuda.stream_destroy(stream);
    }
    return id == last.first && last.second;
}

/// A context that somebody else made.
Context borrow(const Driver& cuda, Context context) {
    {
        const ContextScope scope{context, "the context"};
        expect_success(cuda.ctx_get_device(&context.device), "find the context's device");
        if (current_is_green(cuda, context.handle)) context.primary = primary_of(cuda, context.device).handle;
    }
    if (!is_primary_active(cuda, context.device)) return context;
    const Context primary = primary_of(cuda, context.device);
    return primary.handle == context.handle ? primary : context;
}

}  // namespace

Context resolve_context(const Placement& placement) {
    const Driver& cuda = driver();
    if (placement.context == nullptr && placement.device) {
        if (*placement.device < 0 || static_cast<std::size_t>(*placement.device) >= devices().size()) {
            fail(Cause::invalid_argument,
                 fmt::format("there is no device {}: the driver has {}", *placement.device,
                             counted(devices().size(), "device")),
                 "devices count from 0, within CUDA_VISIBLE_DEVICES");
        }
        return primary_of(cuda, *placement.device);
    }

    Context context{.handle = placement.context};
    if (context.handle == nullptr) expect_success(cuda.ctx_get_current(&context.handle), "find the current context");
    if (context.handle == nullptr) return primary_of(cuda, 0);

    const CUresult result = cuda.ctx_get_id(context.handle, &context.id);
    if (result == CUDA_ERROR_CONTEXT_IS_DESTROYED && placement.context == nullptr) return revive(cuda, context.handle);
    expect_success(result, "use the context");

    static thread_local Context last_borrowed;
    if (last_borrowed.handle != context.handle || last_borrowed.id != context.id) last_borrowed = borrow(cuda, context);
    if (placement.device && *placement.device != last_borrowed.device) {
        fail(Cause::invalid_argument,
             fmt::format("the context is on device {}, but device {} was named too", last_borrowed.device,
                         *placement.device),
             "give a device or a context, not both");
    }
    return last_borrowed;
}

bool is_alive(const Driver& cuda, const Context& context) noexcept {
    unsigned long long id = 0;
    return cuda.ctx_get_id(context.handle, &id) == CUDA_SUCCESS && id == context.id;
}

int device_attribute(CUdevice device, CUdevice_attribute attribute) {
    int value = 0;
    expect_success(driver().device_get_attribute(&value, attribute, device), "query the device");
    return value;
}

const std::vector<DeviceInfo>& devices() {
    const Driver& cuda = driver();
    return immortal<Lazy<std::vector<DeviceInfo>>>().get([&] {
        int count = 0;
        expect_success(cuda.device_get_count(&count), "count the devices");
        if (count == 0) fail(Cause::no_driver, "the driver finds no GPU", "check CUDA_VISIBLE_DEVICES");
        std::vector<DeviceInfo> found;
        for (int ordinal = 0; ordinal < count; ++ordinal) {
            std::array<char, 256> name{};
            expect_success(cuda.device_get_name(name.data(), name.size() - 1, ordinal), "name the device");
            const int sm = 10 * device_attribute(ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                           device_attribute(ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
            found.push_back({ordinal, name.data(), Arch{sm}});
        }
        return found;
    });
}

const DeviceInfo& default_device() {
    CUdevice device = 0;
    CUcontext current = nullptr;
    if (driver().ctx_get_current(&current) != CUDA_SUCCESS || current == nullptr ||
        driver().ctx_get_device(&device) != CUDA_SUCCESS)
        device = 0;
    return devices().at(static_cast<std::size_t>(device));
}

ContextScope::ContextScope(const Context& context, std::string_view subject) : cuda{driver()} {
    CUcontext current = nullptr;
    expect_success(cuda.ctx_get_current(&current), "use", subject);
    if (!is_alive(cuda, context)) fail_in_driver(CUDA_ERROR_CONTEXT_IS_DESTROYED, "use", subject);
    if (current == context.handle) return;
    if (CUdevice device = 0; current != nullptr && context.primary != nullptr && current_is_green(cuda, current) &&
                             cuda.ctx_get_device(&device) == CUDA_SUCCESS && device == context.device)
        return;
    expect_success(cuda.ctx_push(context.handle), "use", subject);
    pushed_ = true;
}

ContextScope::~ContextScope() {
    CUcontext popped = nullptr;
    if (pushed_) cuda.ctx_pop(&popped);
}

SideStream::SideStream(std::string_view doing) : doing_{doing} {
    expect_success(cuda_.stream_create(&stream_, CU_STREAM_NON_BLOCKING), doing_);
}

void SideStream::wait_for(CUevent event) const { expect_success(cuda_.stream_wait_event(stream_, event, 0), doing_); }

void SideStream::write(CUdeviceptr target, Bytes pageable) const {
    expect_success(cuda_.copy_to_device(target, pageable.data(), pageable.size(), stream_), doing_);
}

std::vector<std::byte> SideStream::read(CUdeviceptr source, std::size_t bytes) const {
    std::vector<std::byte> value(bytes);
    expect_success(cuda_.copy_to_host(value.data(), source, bytes, stream_), doing_);
    finish();
    return value;
}

void SideStream::copy(CUdeviceptr target, CUdeviceptr source, std::size_t bytes) const {
    expect_success(cuda_.copy_on_device(target, source, bytes, stream_), doing_);
}

void SideStream::launch(CUfunction kernel) const {
    const CUlaunchConfig config{1, 1, 1, 1, 1, 1, 0, stream_, nullptr, 0};
    expect_success(cuda_.launch_kernel(&config, kernel, nullptr, nullptr), doing_);
}

void SideStream::finish() const { expect_success(cuda_.stream_synchronize(stream_), doing_); }

CUresult synchronize(const Driver& cuda, const Context& context) noexcept {
    // The primary context waits for its green ones, and they do not for it or for one another.
    CUcontext widest = context.primary != nullptr ? context.primary : context.handle;
    if (const CUresult pushed = cuda.ctx_push(widest); pushed != CUDA_SUCCESS) return pushed;
    const CUresult result = cuda.ctx_synchronize();
    cuda.ctx_pop(&widest);
    return result;
}

bool loads_eagerly(const Driver& cuda) noexcept {
    CUmoduleLoadingMode mode = CU_MODULE_LAZY_LOADING;
    cuda.module_get_loading_mode(&mode);
    return mode == CU_MODULE_EAGER_LOADING || !abilities_of(cuda.version).lazy_libraries;
}

bool capture_is_visible(const Driver& cuda) noexcept {
    CUstreamCaptureStatus status{};
    return cuda.stream_is_capturing(nullptr, &status) == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
}

}  // namespace cuload::detail
