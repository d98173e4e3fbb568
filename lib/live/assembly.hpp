#pragma once

#include <map>
#include <set>
#include <string>

#include "support/hash.hpp"

namespace cuload::detail {

/// The functions and the data that the host compiler made of one file, from its unoptimised assembly.
class Assembly {
public:
    /// `wanted` are the symbols that other files are known to take from elsewhere.
    explicit Assembly(std::string_view text, const std::set<std::string, std::less<>>& wanted = {});

    /// Each way into this code that leads to something which `later` lacks or has otherwise, with those things.
    /// A way in is a symbol that another file could use, or the empty name, for the constructors of statics.
    std::map<std::string, std::set<std::string>> changes_in(const Assembly& later) const;

private:
    struct Definition {
        Digest digest{};
        std::set<std::string> users{};
        bool is_way_in = false;
    };

    std::map<std::string, Definition, std::less<>> definitions_;
};

}  // namespace cuload::detail
