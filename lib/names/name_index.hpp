#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "support/lazy.hpp"

namespace cuload::detail {

/// Source names, by every spelling that a query may use.
class NameIndex {
public:
    /// For each namespace that is known, by its full name: whether it is inline.
    using Namespaces = std::map<std::string, bool, std::less<>>;

    explicit NameIndex(std::span<const std::string_view> names, Namespaces namespaces = {});

    /// The names that `query` means, by their places in the list. Only the closest kind of match counts,
    /// so an exact `gain` hides `cfg::gain`, and more than one is a true ambiguity.
    std::vector<std::size_t> match(std::string_view query) const;

private:
    using Table = std::unordered_map<std::string, std::vector<std::size_t>>;

    struct Tier {
        void add(const std::string& form, std::size_t index);
        std::vector<std::size_t> match(const std::string& wanted, bool anchored) const;

        Table wholes;
        /// Without their outer scopes.
        Table tails;
    };

    struct Loose {
        Tier undecorated;
        /// Without their last template arguments.
        Tier defaulted;
    };

    /// Whether `form`, from `at` on, is `wanted` but for inner namespaces that may be inline.
    bool fits_with_gaps(std::string_view form, std::string_view wanted, std::size_t at) const;
    /// The last resort, where it is not known which namespaces are inline.
    std::vector<std::size_t> match_with_gaps(const Tier& tier, const std::string& wanted, bool anchored) const;

    std::vector<std::string> names_;
    Namespaces namespaces_;
    Tier exact_;
    /// Without the namespaces that are known to be inline.
    Tier inlined_;
    Lazy<Loose> loose_;
};

/// Without parameters, template arguments or decoration.
std::string bare_name(std::string_view name);

/// The few names that `query` could be a slip for, the likeliest first.
std::vector<std::string> nearest_names(std::string_view query, std::span<const std::string_view> names);

/// The first colon that is not half of a `::`, as in `FILE:NAME`; `npos` if there is none.
std::size_t find_lone_colon(std::string_view name) noexcept;

/// Compares file names as a compiler leaves them in a symbol, with `_` for anything but a letter or a digit.
bool is_same_file(std::string_view a, std::string_view b) noexcept;

}  // namespace cuload::detail
