#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cuload::detail {

/// NVRTC has no -M, but its time trace names each header that it opened. The trace must go to a file,
/// so this owns a temporary folder for it.
class HeaderTrace {
public:
    HeaderTrace();
    HeaderTrace(const HeaderTrace&) = delete;
    HeaderTrace& operator=(const HeaderTrace&) = delete;
    ~HeaderTrace();

    /// Empty if this NVRTC has no trace, or there is nowhere to write one.
    std::optional<std::string> option() const;
    /// After a compile that succeeded; empty if no trace can be read.
    std::optional<std::vector<std::string>> opened_headers() const;

private:
    std::string folder_;
};

}  // namespace cuload::detail
