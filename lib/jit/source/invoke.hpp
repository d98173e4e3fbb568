#pragma once

#include <cuload/compile.hpp>
#include <span>

#include "support/bytes.hpp"

namespace cuload::detail {

/// One run of a compiler, in terms that both NVRTC and nvcc can be given.
struct Invocation {
    std::string source;
    std::string name;
    std::span<const Header> headers;
    /// As `make_source_step` writes them.
    std::vector<std::string> flags;
    std::span<const std::string> instantiate;
    Format output;
    Version release;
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
    bool relocatable = false;
};

/// Such a flag is not passed on, since cuload judges the code by the warnings.
bool silences_warnings(std::string_view flag);

CompilerOutput invoke_nvrtc(const Invocation& call);
/// PTX without debug information has the marks that `read_marks` reads.
CompilerOutput invoke_nvcc(const Invocation& call);

}  // namespace cuload::detail
