#pragma once

#include "jit/prepare.hpp"
#include "runtime/instance.hpp"

namespace cuload::detail {

/// What a plugin's builds add to a load.
struct Reloading {
    bool background = false;
    DependencyList* dependencies = nullptr;
    PrecompiledHeaders* precompiled = nullptr;
    bool types_by_default = false;
};

/// All of a load but `Instance::load`: the slow part, which stalls nobody. The context must be current.
Handle<Instance> compile_instance(Given given, const Context& context, const LoadOptions& options,
                                  const Reloading& reloading = {});

}  // namespace cuload::detail
