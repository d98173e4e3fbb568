#pragma once

#include <cuload/compile.hpp>
#include <cuload/jit_options.hpp>
#include <cuload/limits.hpp>

namespace cuload {

/// Where something lives. With neither field: the current context, or else device 0's primary context.
struct Placement {
    /// That device's primary context.
    std::optional<int> device{};
    /// Borrowed: cuload never destroys it, and notices when its owner does.
    CUctx_st* context = nullptr;
};

struct LoadOptions {
    /// As in `Placement`.
    std::optional<int> device{};
    CUctx_st* context = nullptr;
    JitOptions jit{};
    /// For source files.
    CompileOptions compile{};
    /// Compile only these kernels of a PTX module. Every variable stays.
    std::vector<std::string> kernels{};
    /// Compile and cache each kernel of a PTX module by itself, then link. Results are the same, but
    /// registers and so speed may differ: meant for development. Falls back to the whole module.
    bool per_kernel = false;
    /// Refuse an image that would need a repair, such as a byte order mark or a `.version` that is too new.
    bool strict = false;
    /// As in `ReadOptions`.
    std::optional<std::size_t> image{};
    Limits limits{};
};

}  // namespace cuload
