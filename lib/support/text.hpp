#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cuload::detail {

inline constexpr std::size_t npos = std::string_view::npos;

inline bool contains(std::string_view text, std::string_view part) noexcept { return text.find(part) != npos; }

// Not <cctype>: those depend on the locale, and are undefined for negative chars.
constexpr bool is_digit(char c) noexcept { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) noexcept { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_word_char(char c) noexcept { return is_letter(c) || is_digit(c) || c == '_' || c == '$'; }
constexpr bool is_space(char c) noexcept { return c == ' ' || (c >= '\t' && c <= '\r'); }

/// Whether a shell would take the text for one word, just as it is.
bool is_inert(std::string_view text) noexcept;
bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) noexcept;

std::string_view trim(std::string_view text) noexcept;
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
/// Of the ASCII letters only, whatever the locale.
std::string lower_case(std::string_view text);

/// What follows the first `marker`; empty if there is none.
std::string_view after(std::string_view text, std::string_view marker) noexcept;
/// What lies between the first `open` and the next `close`; empty if either is missing.
std::string_view between(std::string_view text, std::string_view open, std::string_view close) noexcept;

/// The number that `text` starts with.
template <class Integer>
std::optional<Integer> leading_number(std::string_view text, int base = 10) noexcept {
    Integer value{};
    const char* const first = text.data();
    if (std::from_chars(first, first + text.size(), value, base).ec != std::errc{}) return std::nullopt;
    return value;
}

/// The number that is the whole of `text`.
template <class Integer>
std::optional<Integer> whole_number(std::string_view text, int base = 10) noexcept {
    Integer value{};
    const char* const first = text.data();
    const auto [end, error] = std::from_chars(first, first + text.size(), value, base);
    if (error != std::errc{} || end != first + text.size()) return std::nullopt;
    return value;
}

/// Lines count from 1.
std::string_view line_at(std::string_view text, std::size_t number) noexcept;
std::size_t line_number(std::string_view text, std::size_t offset) noexcept;

/// Valid UTF-8 with no control characters but newline and tab; the rest becomes `\xNN`.
std::string printable(std::string_view text);
/// As `printable`, but on one line.
std::string printable_line(std::string_view text);
/// Trimmed, and cut to a length that suits a message.
std::string excerpt(std::string_view text);

/// "1 kernel", "2 kernels".
std::string counted(std::size_t count, std::string_view noun);

/// An indented line for each of the first `most` items, each after a newline. Only those are described.
std::string listed(const auto& items, std::size_t most, const auto& describe) {
    std::string text;
    for (auto item = items.begin(); item != items.end() && most > 0; ++item, --most) text += "\n  " + describe(*item);
    return text;
}

}  // namespace cuload::detail
