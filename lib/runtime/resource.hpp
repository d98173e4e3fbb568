#pragma once

#include <cstring>
#include <cuload/detail/handle.hpp>
#include <memory>

#include "cuda/context.hpp"
#include "cuda/jit_settings.hpp"

namespace cuload::detail {

/// Something of the driver's that must be given back.
struct DriverObject {
    Context context{};
    /// Either a module of its own, or the one that the library has in the context.
    CUmodule module = nullptr;
    CUlibrary library = nullptr;
    /// The library points into these.
    std::unique_ptr<JitSettings> settings{};
    CUdeviceptr memory = 0;
    CUevent event = nullptr;
    /// One retain of the primary context of its device.
    bool retains_primary = false;
};

/// Owns a module, an allocation, an event or a retain. Its death gives that back at once where this is safe, and
/// otherwise queues it for `collect`.
class Resource : public Counted {
public:
    explicit Resource(const Context& context) { object.context = context; }
    ~Resource() override;

    DriverObject object;
};

/// Keeps a primary context, or a green one's, from ending when the program releases it. Empty for any other context.
Handle<Resource> retain_primary(const Context& context);

/// What the application's handles to one module, plugin or buffer share, and graphs do not. It keeps the context alive,
/// and both its start and its end call `collect`, since those are moments at which cuload waits for the GPU anyway.
class Lease : public Counted {
public:
    explicit Lease(const Placement& placement);
    ~Lease() override;

    const Context context;

private:
    Handle<Resource> retention_;
};

/// The allocation of the live `Buffer` that `address` points into, if there is one.
Handle<Resource> buffer_at(CUdeviceptr address);

/// Calls `visit` with the allocation of each `Buffer` that an aligned word of `value` points into.
template <class Visit>
void for_each_buffer_in(Bytes value, Visit visit) {
    for (std::size_t at = 0; at + sizeof(CUdeviceptr) <= value.size(); at += sizeof(CUdeviceptr)) {
        CUdeviceptr word = 0;
        std::memcpy(&word, &value[at], sizeof word);
        if (const Handle<Resource> buffer = word != 0 ? buffer_at(word) : Handle<Resource>{}) visit(buffer);
    }
}

/// Whether any other device has ever had a `Buffer`.
bool has_buffers_beyond(CUdevice device) noexcept;

/// While one lives, this thread queues what it would release: for threads that must not call the driver or wait.
class DeferReleases {
public:
    DeferReleases() noexcept;
    DeferReleases(const DeferReleases&) = delete;
    DeferReleases& operator=(const DeferReleases&) = delete;
    ~DeferReleases();

private:
    bool previous_;
};

}  // namespace cuload::detail
