#include "image/ptx/lexer.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "support/text.hpp"

namespace cuload::detail::ptx {

namespace {

/// Where the next thing may be that `skip_block` cares about, or else near the end of the text. Most of the time
/// that a large module takes to list goes here, so it looks at 16 bytes at once.
std::size_t skip_plain_code(std::string_view text, std::size_t at) noexcept {
    using Chars = char __attribute__((vector_size(16)));
    const auto load = [&](std::size_t offset) {
        Chars chars;
        std::memcpy(&chars, text.data() + at + offset, sizeof chars);
        return chars;
    };
    for (; at + 2 * sizeof(Chars) <= text.size(); at += sizeof(Chars)) {
        const Chars first = load(0);
        const Chars third = load(2);
        const auto hits = std::bit_cast<std::array<std::uint64_t, 2>>(
            (first == '{') | (first == '}') | (first == '/') | ((first | 1) == '#') |
            ((first == '.') & (third == 'a') & (load(3) == 'l')) | ((first == '%') & (third == 'n')));
        if (hits[0] != 0) return at + static_cast<std::size_t>(std::countr_zero(hits[0]) / 8);
        if (hits[1] != 0) return at + 8 + static_cast<std::size_t>(std::countr_zero(hits[1]) / 8);
    }
    return at;
}

}  // namespace

Token Lexer::next() noexcept {
    const Token token = ahead_;
    consumed_ = at_;
    advance();
    return token;
}

bool Lexer::accept(std::string_view text) noexcept {
    if (ahead_ != text) return false;
    next();
    return true;
}

void Lexer::skip(std::size_t bytes) noexcept {
    if (bytes == 0) return;
    consumed_ = at_ = position() + bytes;
    advance();
}

void Lexer::skip_past(std::string_view marker, std::size_t from) noexcept {
    const std::size_t found = text_.find(marker, from);
    at_ = found == std::string_view::npos ? text_.size() : found + marker.size();
}

bool Lexer::skip_comment() noexcept {
    const std::string_view start = text_.substr(at_, 2);
    if (start == "/*") {
        skip_past("*/", at_ + 2);
    } else if (start == "//" || start[0] == '#') {
        skip_past("\n", at_);
    } else {
        return false;
    }
    return true;
}

/// A string cannot span lines, which keeps one stray quote from swallowing the file.
void Lexer::skip_string() noexcept {
    for (++at_; at_ < text_.size() && text_[at_] != '"' && text_[at_] != '\n';) ++at_;
    at_ = std::min(at_ + 1, text_.size());
}

void Lexer::skip_number() noexcept {
    const bool decimal = text_[at_] != '0' || at_ + 1 == text_.size() || !is_letter(text_[at_ + 1]);
    for (++at_; at_ < text_.size(); ++at_) {
        const char c = text_[at_];
        const bool exponent_sign = decimal && (c == '-' || c == '+') && (text_[at_ - 1] | 0x20) == 'e';
        if (!is_word_char(c) && c != '.' && !exponent_sign) break;
    }
}

void Lexer::advance() noexcept {
    while (at_ < text_.size()) {
        if (is_space(text_[at_])) {
            ++at_;
        } else if (!skip_comment()) {
            break;
        }
    }
    if (at_ == text_.size()) {
        ahead_ = {};
        return;
    }

    const std::size_t start = at_;
    const char first = text_[at_];
    Token::Type type = Token::Type::punctuation;
    if (is_digit(first) || (first == '.' && at_ + 1 < text_.size() && is_digit(text_[at_ + 1]))) {
        type = Token::Type::number;
        skip_number();
    } else if (is_word_char(first) || first == '%' || first == '.') {
        type = first == '.' ? Token::Type::directive : Token::Type::name;
        for (++at_; at_ < text_.size() && is_word_char(text_[at_]);) ++at_;
        if (text_.substr(start, at_ - start) == ".source_begin") {
            type = Token::Type::string;
            skip_past(".source_end", at_);
        }
    } else if (first == '"') {
        type = Token::Type::string;
        skip_string();
    } else {
        ++at_;
    }
    ahead_ = {type, text_.substr(start, at_ - start)};
}

Lexer::Block Lexer::skip_block() noexcept {
    std::size_t depth = 1;
    Block block{false, 1};
    while (depth > 0 && at_ < text_.size()) {
        at_ = skip_plain_code(text_, at_);
        if (skip_comment()) continue;
        const std::string_view rest = text_.substr(at_);
        if (rest[0] == '"') {
            skip_string();
            continue;
        }
        if (rest[0] == '{') block.depth = std::max(block.depth, ++depth);
        if (rest[0] == '}') --depth;
        block.calls_indirectly |= rest.starts_with(".call");
        block.reads_grid_state |= rest.starts_with("%envreg1") && (rest.size() == 8 || !is_digit(rest[8]));
        ++at_;
    }
    next();
    block.closed = depth == 0;
    return block;
}

bool skip_any_block(Lexer& lexer) noexcept {
    std::size_t depth = 0;
    while (const Token token = lexer.next()) {
        if (token == "{") ++depth;
        if (token == "}" && --depth == 0) return true;
    }
    return false;
}

void skip_location(Lexer& lexer) noexcept {
    while (lexer.peek().type == Token::Type::number || lexer.peek() == "," || lexer.peek() == "+" ||
           lexer.peek() == "inlined_at" || lexer.accept("function_name"))
        lexer.next();
}

}  // namespace cuload::detail::ptx
