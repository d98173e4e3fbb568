#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace cuload::detail {

/// Source names, by every spelling that a query may use.
class NameIndex {
public:
    void add(std::string_view name);

    /// The names that `query` means, by the order in which they were added. Only the closest kind of match counts,
    /// so an exact `gain` hides `cfg::gain`, and more than one is a true ambiguity.
    std::vector<std::size_t> match(std::string_view query) const;

private:
    using Table = std::unordered_map<std::string, std::vector<std::size_t>>;

    Table wholes_;
    /// Without their outer scopes.
    Table tails_;
    std::size_t count_ = 0;
};

/// The few names that `query` could be a slip for, the likeliest first.
std::vector<std::string> nearest_names(std::string_view query, std::span<const std::string_view> names);

/// Compares file names as a compiler leaves them in a symbol, with `_` for anything but a letter or a digit.
bool is_same_file(std::string_view a, std::string_view b) noexcept;

}  // namespace cuload::detail
