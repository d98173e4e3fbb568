#pragma once

#include <cuload/detail/handle.hpp>
#include <memory>

#include "cuda/context.hpp"
#include "cuda/jit_settings.hpp"

namespace cuload::detail {

/// Something of the driver's that must be given back.
struct Resource {
    Context context{};
    /// Either a module of its own, or the one that the library has in the context.
    CUmodule module = nullptr;
    CUlibrary library = nullptr;
    /// The library points into these.
    std::unique_ptr<JitSettings> settings{};
    CUdeviceptr memory = 0;
};

/// Owns a resource. Its death releases the resource at once where that is safe, and otherwise queues it
/// for `collect`.
class Resident : public Counted {
public:
    explicit Resident(const Context& context) { resource.context = context; }
    ~Resident() override;

    Resource resource;
};

/// The memory of the live `Buffer` that `address` points into, if there is one.
Handle<Resident> buffer_at(CUdeviceptr address);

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
