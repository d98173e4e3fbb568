#pragma once

#include <memory>
#include <string_view>

namespace cuload::detail {

/// Null if there is not enough memory. From 1 MiB on it starts as zeros, and pages never written cost nothing.
std::shared_ptr<char> allocate(std::size_t size);

/// Whether the process has memory at all of these addresses.
bool is_mapped(const void* start, std::size_t size) noexcept;

/// As `text.find(part, from)`, with `npos` for a miss, but much quicker over long text.
std::size_t find_bytes(std::string_view text, std::string_view part, std::size_t from = 0) noexcept;

}  // namespace cuload::detail
