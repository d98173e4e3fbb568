#include "source/scan/tokens.hpp"

#include <algorithm>
#include <utility>

#include "support/text.hpp"

namespace cuload::detail {
namespace {

std::size_t through(std::string_view text, std::string_view ending, std::size_t from) {
    const std::size_t at = text.find(ending, from);
    return at == npos ? text.size() : at + ending.size();
}

std::size_t splice_length(std::string_view text) {
    if (text.starts_with("\\\n")) return 2;
    return text.starts_with("\\\r\n") ? 3 : 0;
}

/// Of a comment or a backslash that ends a line; 0 if the text starts with neither.
std::size_t gap_length(std::string_view text) {
    if (text.starts_with("/*")) return through(text, "*/", 2);
    if (!text.starts_with("//")) return splice_length(text);
    std::size_t end = 2;
    while (end < text.size() && text[end] != '\n') end += std::max<std::size_t>(splice_length(text.substr(end)), 1);
    return end;
}

/// A literal that is not closed ends with its line, as an apostrophe in the text of an #error does.
std::size_t literal_length(std::string_view text, std::size_t open) {
    if (open != 0 && text[open - 1] == 'R' && text[open] == '"') {
        const std::string_view mark = between(text.substr(open), "\"", "(");
        return through(text, ')' + std::string{mark} + '"', open);
    }
    std::size_t end = open + 1;
    while (end < text.size() && text[end] != text[open] && text[end] != '\n')
        end += text[end] == '\\' ? std::max<std::size_t>(splice_length(text.substr(end)), 2) : 1;
    return end < text.size() && text[end] == text[open] ? end + 1 : std::min(end, text.size());
}

std::size_t token_length(std::string_view text) {
    const bool number = is_digit(text[0]);
    std::size_t end = 0;
    while (end < text.size() && (is_word_char(text[end]) || (number && (text[end] == '.' || text[end] == '\'')))) ++end;
    const bool may_prefix =
        end == 0 || contains(" L u U u8 R LR uR UR u8R ", ' ' + std::string{text.substr(0, end)} + ' ');
    if (end < text.size() && (text[end] == '"' || text[end] == '\'') && may_prefix) return literal_length(text, end);
    if (end != 0) return end;
    return starts_with_any(text, {"::", "&&", "||"}) ? 2 : 1;
}

}  // namespace

bool Token::is_name() const noexcept {
    return is_word_char(text.front()) && !is_digit(text.front()) && is_word_char(text.back());
}

bool Token::is_any(std::initializer_list<std::string_view> texts) const noexcept {
    return std::ranges::find(texts, text) != texts.end();
}

bool has_any(Tokens tokens, std::initializer_list<std::string_view> texts) {
    return std::ranges::any_of(tokens, [&](const Token& each) { return each.is_any(texts); });
}

std::vector<Token> tokens_of(std::string_view text, std::string_view file) {
    std::vector<Token> tokens;
    bool starts_line = true;
    while (!text.empty()) {
        std::size_t length = is_space(text[0]) ? 1 : gap_length(text);
        starts_line |= text[0] == '\n';
        if (length == 0) {
            length = token_length(text);
            tokens.push_back({text.substr(0, length), file, std::exchange(starts_line, false)});
        }
        text.remove_prefix(length);
    }
    return tokens;
}

}  // namespace cuload::detail
