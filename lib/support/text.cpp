#include "support/text.hpp"

#include <fmt/core.h>
#include <utf8.h>

#include <algorithm>

namespace cuload::detail {
namespace {

/// The length of the printable character that `text` starts with, or 0.
std::size_t printable_length(std::string_view text) {
    const auto lead = static_cast<unsigned char>(text[0]);
    if (lead < 0x80) return (lead >= ' ' && lead != 0x7f) || lead == '\n' || lead == '\t' ? 1 : 0;
    const std::string_view start = text.substr(0, 4);
    const char* next = start.data();
    if (utf8::find_invalid(next, next + start.size()) == next) return 0;
    const char32_t code = utf8::unchecked::next(next);
    const bool is_control = code < 0xa0;
    const bool reorders_text = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return is_control || reorders_text ? 0 : static_cast<std::size_t>(next - start.data());
}

}  // namespace

bool is_inert(std::string_view text) noexcept {
    return std::ranges::all_of(text,
                               [](char c) { return is_letter(c) || is_digit(c) || contains("_-+=./:", {&c, 1}); });
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) noexcept {
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

std::string_view trim(std::string_view text) noexcept {
    while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
    while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
    return text;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    while (!text.empty()) {
        const std::size_t end = text.find(separator);
        parts.push_back(text.substr(0, end));
        text.remove_prefix(end == npos ? text.size() : end + 1);
    }
    return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
    std::string text;
    for (const std::string& part : parts) {
        if (&part != parts.data()) text += separator;
        text += part;
    }
    return text;
}

std::string lower_case(std::string_view text) {
    std::string lower{text};
    for (char& c : lower) c = is_letter(c) ? static_cast<char>(c | 0x20) : c;
    return lower;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
    std::string result;
    for (std::size_t at = text.find(from); at != npos; at = text.find(from)) {
        result.append(text.substr(0, at)).append(to);
        text.remove_prefix(at + from.size());
    }
    return result.append(text);
}

std::string_view after(std::string_view text, std::string_view marker) noexcept {
    const std::size_t at = text.find(marker);
    return at == npos ? std::string_view{} : text.substr(at + marker.size());
}

std::string_view between(std::string_view text, std::string_view open, std::string_view close) noexcept {
    const std::string_view rest = after(text, open);
    const std::size_t end = rest.find(close);
    return end == npos ? std::string_view{} : rest.substr(0, end);
}

std::string_view line_at(std::string_view text, std::size_t number) noexcept {
    for (; number > 1 && !text.empty(); --number) text = after(text, "\n");
    return text.substr(0, text.find('\n'));
}

std::size_t line_number(std::string_view text, std::size_t offset) noexcept {
    return 1 + static_cast<std::size_t>(std::ranges::count(text.substr(0, offset), '\n'));
}

std::string printable(std::string_view text) {
    std::string result;
    result.reserve(text.size());
    while (!text.empty()) {
        const std::size_t length = printable_length(text);
        if (length == 0) {
            result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
        } else {
            result += text.substr(0, length);
        }
        text.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return result;
}

std::string printable_line(std::string_view text) { return replace_all(printable(text), "\n", "\\x0a"); }

std::string excerpt(std::string_view text) {
    constexpr std::size_t longest = 240;
    text = trim(text);
    return printable_line(text.substr(0, longest)) + (text.size() > longest ? "..." : "");
}

std::string counted(std::size_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace cuload::detail
