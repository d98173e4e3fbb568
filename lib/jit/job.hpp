#pragma once

#include <cuload/load_options.hpp>

#include "image/compatibility.hpp"
#include "jit/dependency.hpp"

namespace cuload::detail {

enum class Goal {
    /// What to hand this machine's driver: a cubin, or PTX for its JIT.
    load,
    /// Only the verdict matters, so any compiler will do, and with none the result says what went unverified.
    check,
    /// A finished cubin, for any driver.
    build,
};

/// What is being made, for which GPU, and how.
struct Job {
    Goal goal;
    Target target;
    const LoadOptions& options;
    bool prefer_lto = false;
    std::vector<std::string> link_flags{};
    /// If not null, it is told of each of the user's files that the result depends on.
    DependencyList* read = nullptr;
};

}  // namespace cuload::detail
