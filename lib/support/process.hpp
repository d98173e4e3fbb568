#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/bytes.hpp"

namespace cuload::detail {

/// The paths under which a filter finds its input and writes its output.
inline constexpr std::string_view filter_input = "/proc/self/fd/3";
inline constexpr std::string_view filter_output = "/proc/self/fd/4";

struct FilterResult {
    /// Empty if it was killed, or if the application reaps its children itself.
    std::optional<int> exit_status;
    int signal = 0;
    /// Its standard output and standard error.
    std::string messages;
    Blob output;
};

/// Runs a program over files that exist only in memory, so that neither a full nor a read-only disk matters.
/// `setting` is NAME=VALUE for its environment, or empty.
FilterResult run_filter(const std::vector<std::string>& command, Bytes input, const std::string& setting = {});

}  // namespace cuload::detail
