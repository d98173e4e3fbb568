#pragma once

#include <cuload/symbols.hpp>

namespace cuload::detail {

struct LayoutRecord {
    /// One, unless they are a kernel's parameters.
    std::vector<Layout> layouts{};
    bool of_kernel = false;
};

/// Whether a path among `Layout::scalars` ends in a number, for want of the member's name.
bool is_unnamed(std::string_view path) noexcept;

/// Empty if the variable is not a record in a format that this release knows.
std::optional<LayoutRecord> decode_record(const Variable& record);

}  // namespace cuload::detail
