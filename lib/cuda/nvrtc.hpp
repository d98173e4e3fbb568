#pragma once

#include <cuload/compile.hpp>

#include "cuda/compiler_output.hpp"

namespace cuload::detail {

/// Opens NVRTC on first use, and throws `no_toolkit` without it.
Version nvrtc_version();

struct NvrtcJob {
    const std::string& source;
    const std::string& name;
    std::span<const Header> headers;
    std::vector<std::string> options;
    /// Name expressions, such as `&gemm<float, 128>`.
    std::vector<std::string> expressions;
    Format output;
    /// Where NVRTC is to keep the source's first headers precompiled, or empty.
    std::string precompiled_folder{};
    /// The source or a header has a `#line`. NVRTC then does not list the headers that it opens.
    bool renumbers_lines = false;
};

CompilerOutput run_nvrtc(const NvrtcJob& job);

}  // namespace cuload::detail
