#pragma once

#include "cuda/nvcc.hpp"
#include "source/scan/includes.hpp"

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
    bool renumbers_lines = false;
    std::string precompiled_folder{};
};

/// The headers that a compiler is given in memory: the user's, and then cuload's own, so that none need be installed.
/// NVRTC has no C or C++ library, so it also gets those in `stand_ins`, except where one would hide a real file.
std::vector<Header> headers_for(Compiler compiler, const CompileOptions& options, const IncludeScan& scan);

/// Gives each of an attempt's flags to nvcc or to its preprocessor, so that no shell reads any.
void add_flags(NvccJob& job, std::span<const std::string> flags);

/// nvcc's PTX without debug information has the marks that `read_marks` reads.
CompilerOutput invoke(const Invocation& call);

}  // namespace cuload::detail
