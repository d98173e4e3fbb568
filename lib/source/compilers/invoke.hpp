#pragma once

#include <cuload/compile.hpp>
#include <set>
#include <span>

#include "support/bytes.hpp"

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

struct CompilerOutput {
    /// Empty on failure.
    std::optional<Blob> code{};
    /// Only from NVRTC, which gives it beside a cubin too.
    Blob ptx{};
    std::string log{};
    /// NVRTC's, for each of `Invocation::instantiate`.
    std::vector<std::string> symbols{};
    /// Empty if the compiler does not list them.
    std::optional<std::vector<std::string>> opened{};
    bool may_omit_headers = false;
    bool read_options_file = false;
};

/// nvcc's PTX without debug information has the marks that `read_marks` reads.
CompilerOutput invoke(const Invocation& call);

}  // namespace cuload::detail
