#pragma once

#include <cuload/compile.hpp>
#include <set>
#include <span>

#include "cuda/compiler_output.hpp"
#include "support/hash.hpp"

// nvcc hands its arguments to a shell, so nothing of the user's goes on its command line: names, folders and macros
// travel in files.

namespace cuload::detail {

struct NvccJob {
    std::string_view source;
    std::string_view name;
    std::span<const Header> headers;
    /// nvcc gets a copy of the source, and these quoted names must lead from there to the files beside the original.
    const std::set<std::string>& neighbours;
    /// For nvcc itself. Each must be `is_inert`.
    std::vector<std::string> flags;
    /// For the host compiler's preprocessor. These may hold anything.
    std::vector<std::string> preprocessor_flags;
    /// As `-x` spells it.
    std::string_view language = "cu";
};

/// Throws `no_toolkit` if nvcc itself does not work. The error has a log if nvcc ran, and said why.
CompilerOutput run_nvcc(const NvccJob& job);

inline constexpr std::string_view quiet_flags[] = {"-w", "--disable-warnings"};
/// Such a flag is not passed on to either compiler, since cuload judges the code by the warnings and their numbers.
bool silences_warnings(std::string_view flag);

/// Covers nvcc, the host compiler and the variables that they read.
Digest nvcc_identity();

/// The folders of headers that the environment has nvcc search, as `CPATH` does.
std::vector<std::string> nvcc_implicit_folders();

/// Whether nvcc, given these flags, would take others too: from its environment variables, or from a file.
bool takes_unseen_options(const std::vector<std::string>& flags);

}  // namespace cuload::detail
