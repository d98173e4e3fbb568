#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cuload::detail {

/// The indices of the source names that `query` means. Only the closest kind of match counts, so an exact
/// `gain` hides `cfg::gain`, and more than one index is a true ambiguity.
std::vector<std::size_t> match_names(std::string_view query, std::span<const std::string_view> names);

/// The few names that `query` could be a slip for, the likeliest first.
std::vector<std::string> nearest_names(std::string_view query, std::span<const std::string_view> names);

/// Whether two C++ expressions differ only in spacing.
bool same_expression(std::string_view a, std::string_view b);

}  // namespace cuload::detail
