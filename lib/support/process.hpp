#pragma once

#include "platform/process.hpp"
#include "support/bytes.hpp"

namespace cuload::detail {

struct FilterResult {
    /// Why it could not be run; empty if it was.
    std::string refusal{};
    std::optional<int> exit_status{};
    int signal = 0;
    std::string messages{};
    Blob output{};

    /// What to say after the program's name if it did not run to its end; otherwise empty.
    std::string trouble() const;
};

/// `run_program`, with what the program wrote read into memory.
FilterResult run_filter(const std::vector<std::string>& command, Bytes input, const std::stop_token& stop = {},
                        const std::vector<std::string>& settings = {});

}  // namespace cuload::detail
