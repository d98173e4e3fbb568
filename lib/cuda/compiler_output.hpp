#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/bytes.hpp"

namespace cuload::detail {

/// Of NVRTC or nvcc.
struct CompilerOutput {
    /// Empty if the source was refused.
    std::optional<Blob> code{};
    std::string log{};
    /// The files that were included. Empty if the compiler does not list them.
    std::optional<std::vector<std::string>> opened{};
    bool may_omit_headers = false;
    /// nvcc took flags from a file, which is not among those.
    bool read_options_file = false;
    /// Only from NVRTC: the PTX that a cubin was made from, and the symbol for each name expression.
    Blob ptx{};
    std::vector<std::string> symbols{};
};

}  // namespace cuload::detail
