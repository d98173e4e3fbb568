#pragma once

#include <algorithm>
#include <deque>
#include <map>

#include "source/scan/includes.hpp"
#include "source/scan/tokens.hpp"

namespace cuload::detail {

/// The user's own source and headers, with every branch of each #if. No macro is expanded.
struct OwnCode {
    /// Without the directives.
    std::vector<Token> code;
    /// What follows the name in each #define.
    std::multimap<std::string_view, std::vector<Token>> macros;
    /// What the tokens point into: each file's name, and then its text.
    std::deque<std::string> texts;

    /// The file must be among them.
    std::string_view text_of(std::string_view file) const { return std::ranges::find(texts, file)[1]; }

    /// Whether the token is one of these words, or is a macro that may expand to one.
    bool may_mean(const Token& token, std::initializer_list<std::string_view> words) const;
};

/// The options must be `normalised`.
OwnCode read_own_code(std::string_view source, const std::string& name, const CompileOptions& options,
                      const IncludeScan& scan);

}  // namespace cuload::detail
