#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace cuload::detail {

/// A word, a number, a literal or a mark of C++. Of the longer marks, only `::`, `&&` and `||` are one token.
struct Token {
    std::string_view text;
    std::string_view file;
    /// A line that a backslash continues counts as one.
    bool starts_line;

    bool is_name() const noexcept;
    bool is_any(std::initializer_list<std::string_view> texts) const noexcept;
    bool operator==(std::string_view other) const noexcept { return text == other; }
};

using Tokens = std::span<const Token>;

bool has_any(Tokens tokens, std::initializer_list<std::string_view> texts);

/// The tokens point into both arguments. Any text will do, since it is for the compiler to find fault with it.
std::vector<Token> tokens_of(std::string_view text, std::string_view file);

}  // namespace cuload::detail
