#pragma once

#include <cuload/compile.hpp>
#include <set>
#include <span>

#include "cuda/compiler_output.hpp"

namespace cuload::detail {

/// One run of a compiler, in terms that both NVRTC and nvcc can be given.
struct Invocation {
    Compiler compiler;
    Version release;
    Arch arch;
    Format output;
    std::string source;
    std::string name;
    std::span<const Header> headers;
    /// As in `Attempt`.
    std::vector<std::string> flags;
    std::span<const std::string> instantiate;
    /// As in `IncludeScan`.
    std::set<std::string> neighbours{};
    std::string precompiled_folder{};
};

/// nvcc's PTX without debug information has the marks that `read_marks` reads.
CompilerOutput invoke(const Invocation& call);

}  // namespace cuload::detail
