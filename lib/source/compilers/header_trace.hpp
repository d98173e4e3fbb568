#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/files.hpp"

namespace cuload::detail {

/// NVRTC has no -M, but its time trace names each header that it opened. The trace must go to a file.
class HeaderTrace {
public:
    /// `able` says whether this NVRTC's trace names them.
    explicit HeaderTrace(bool able);

    /// Empty if it is not able, or there is nowhere to write a trace.
    std::optional<std::string> option() const;
    /// After a compile that succeeded; empty if no trace can be read.
    std::optional<std::vector<std::string>> opened_headers() const;

private:
    std::optional<TemporaryFolder> folder_;
};

}  // namespace cuload::detail
