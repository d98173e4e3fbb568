#pragma once

#include "platform/library.hpp"
#include "support/exit.hpp"

namespace cuload::detail {

/// One of NVIDIA's libraries. Opening it makes statics, which the exit must not destroy under cuload's threads.
struct SharedLibrary : DynamicLibrary {
    explicit SharedLibrary(const std::string& name) : DynamicLibrary{name} { guard_exit(); }
};

}  // namespace cuload::detail
