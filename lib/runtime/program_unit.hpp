#pragma once

#include <cuload/detail/registration.hpp>
#include <unordered_map>

#include "runtime/instance.hpp"

namespace cuload::detail {

/// One fatbin of the running program, as it introduced itself to the CUDA runtime.
struct RegisteredUnit {
    void** handle;
    const void* wrapper;
    Runtime runtime;
    std::shared_ptr<std::atomic<bool>> alive = std::make_shared<std::atomic<bool>>(true);
    std::vector<Registration> symbols{};
};

/// What the registrations alone tell: names, and the sizes of variables.
Symbols named_symbols(const RegisteredUnit& unit);

/// The unit in one context, with the types that its fatbin tells. The runtime owns its code and variables.
Handle<Instance> instance_of(const RegisteredUnit& unit, const Context& context);

}  // namespace cuload::detail
