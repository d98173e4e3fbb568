#pragma once

#include "jit/prepare.hpp"
#include "runtime/resource.hpp"

namespace cuload::detail {

/// The GPU and the driver that code for this context must suit.
const Target& target_in(const Context& context);

/// One module of the driver's. Making it does the slow work, which stalls nobody; `load` is quick, but waits for
/// the GPU and holds up every launch meanwhile. Both need the context to be current.
class Unit : public Resource {
public:
    /// Runs the driver's JIT, if that is still needed.
    Unit(const Loadable& loadable, const Context& context);

    /// Does nothing the second time.
    void load();

    CUmodule module() const noexcept { return object.module; }
    const Image& image() const noexcept { return image_; }
    const std::string& log() const noexcept { return log_; }

private:
    [[noreturn]] void refuse(CUresult result, const std::string& log) const;

    Image image_;
    std::string log_;
};

/// Empty if the module has no such variable, as with some that a compiler made.
std::optional<CUdeviceptr> find_address(CUmodule module, const std::string& symbol);
CUdeviceptr address_in(CUmodule module, const std::string& symbol);

}  // namespace cuload::detail
