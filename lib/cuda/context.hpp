#pragma once

#include <cuload/load_options.hpp>
#include <cuload/system.hpp>

#include "cuda/driver.hpp"
#include "support/bytes.hpp"

namespace cuload::detail {

struct Context {
    CUcontext handle = nullptr;
    /// Tells a context from a later one at the same address.
    unsigned long long id = 0;
    CUdevice device = 0;
    /// The device's primary context, if this is that or a green one, which shares its modules and memory.
    CUcontext primary = nullptr;

    bool shares_memory_with(const Context& other) const noexcept {
        return id == other.id || (primary != nullptr && primary == other.primary);
    }
};

/// The context that a placement means. A primary one that has to be started for it is kept for the life of the
/// process. One that is running already is not retained, so its owner may end it.
Context resolve_context(const Placement& placement);

bool is_alive(const Driver& cuda, const Context& context) noexcept;

/// Every device's name and architecture. Creates no context.
const std::vector<DeviceInfo>& devices();
/// That of the current context, or else device 0.
const DeviceInfo& default_device();

int device_attribute(CUdevice device, CUdevice_attribute attribute);

/// Waits for all work that could use the context's modules, in green contexts too.
CUresult synchronize(const Driver& cuda, const Context& context) noexcept;

/// Whether the driver loads a library into every context at once, and holds up all launches while it does.
bool loads_eagerly(const Driver& cuda) noexcept;

/// Makes a context current, unless a green context that can use its modules is, and puts back what was.
/// Throws `context_lost` if the context is gone.
class ContextScope {
public:
    /// `subject` is what the call is about, for the message.
    ContextScope(const Context& context, std::string_view subject);
    ContextScope(const ContextScope&) = delete;
    ContextScope& operator=(const ContextScope&) = delete;
    ~ContextScope();

    const Driver& cuda;

private:
    bool pushed_ = false;
};

/// While a stream is captured in global mode, the driver answers an unload or a free by ruining the capture,
/// unless the calling thread is in relaxed mode.
class RelaxedCapture {
public:
    explicit RelaxedCapture(const Driver& cuda) noexcept : cuda_{cuda} { cuda_.exchange_capture_mode(&mode_); }
    RelaxedCapture(const RelaxedCapture&) = delete;
    RelaxedCapture& operator=(const RelaxedCapture&) = delete;
    ~RelaxedCapture() { cuda_.exchange_capture_mode(&mode_); }

private:
    const Driver& cuda_;
    CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

/// A stream of cuload's own in the current context, for copies that must neither wait for the application's streams
/// nor disturb a capture.
class SideStream {
public:
    /// `doing` completes "cannot ...".
    explicit SideStream(std::string_view doing);
    SideStream(const SideStream&) = delete;
    SideStream& operator=(const SideStream&) = delete;
    ~SideStream() { cuda_.stream_destroy(stream_); }

    void wait_for(CUevent event) const;
    void write(CUdeviceptr target, Bytes pageable) const;
    /// This one waits.
    std::vector<std::byte> read(CUdeviceptr source, std::size_t bytes) const;
    void copy(CUdeviceptr target, CUdeviceptr source, std::size_t bytes) const;
    /// With one thread, and no arguments.
    void launch(CUfunction kernel) const;
    void finish() const;

private:
    const Driver& cuda_ = driver();
    RelaxedCapture relaxed_{cuda_};
    std::string_view doing_;
    CUstream stream_ = nullptr;
};

/// Whether a blocking stream of the current context is being captured. The driver does not tell of others.
bool capture_is_visible(const Driver& cuda) noexcept;

}  // namespace cuload::detail
