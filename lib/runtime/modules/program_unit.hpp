#pragma once

#include <cuload/detail/registration.hpp>
#include <unordered_map>

#include "platform/library.hpp"
#include "runtime/instance.hpp"

namespace cuload::detail {

/// One fatbin of the running program, as it introduced itself to the CUDA runtime.
struct RegisteredUnit {
    void** handle;
    const void* wrapper;
    Runtime runtime;
    LoadedBinary binary;
    std::shared_ptr<std::atomic<bool>> alive = std::make_shared<std::atomic<bool>>(true);
    std::vector<Registration> symbols{};
};

/// Keeps a unit's binary in memory. All that the unit points at, its symbols' names too, may be used only meanwhile.
class UnitInUse {
public:
    /// The caller's own binary is running, and needs no keeping.
    UnitInUse(const RegisteredUnit& unit, const void* caller)
        : kept_{unit.binary.contains(caller) ? nullptr : unit.binary.keep_loaded()}, alive_{*unit.alive} {}

    /// False if it has been unloaded already.
    explicit operator bool() const noexcept { return alive_; }

private:
    std::shared_ptr<void> kept_;
    bool alive_;
};

/// What the registrations alone tell: names, and the sizes of variables.
Symbols named_symbols(const RegisteredUnit& unit);

/// The inputs of its device link, if it has one, and last its own. The unit must be in use for as long as these are.
std::vector<Image> fatbins_of(const RegisteredUnit& unit);

/// The unit in one context, with the types that its fatbin tells. The runtime owns its code and variables.
/// The unit must be in use for this call.
Handle<Instance> instance_of(const RegisteredUnit& unit, const Context& context, const void* caller);

}  // namespace cuload::detail
