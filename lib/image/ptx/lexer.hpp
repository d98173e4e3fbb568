#pragma once

#include <cstddef>
#include <string_view>

namespace cuload::detail::ptx {

struct Token {
    enum class Type { end, name, directive, number, string, punctuation };

    Type type = Type::end;
    /// A directive includes its dot, and `ld.param.u64` is a name and two directives.
    std::string_view text{};

    explicit operator bool() const noexcept { return type != Type::end; }
    bool operator==(std::string_view other) const noexcept { return text == other; }
};

/// Splits PTX into tokens, passing over blanks, comments and preprocessor lines.
class Lexer {
public:
    /// `text` is part of a string that ends in a NUL, and has none inside.
    explicit Lexer(std::string_view text) noexcept : text_{text} { advance(); }

    const Token& peek() const noexcept { return ahead_; }
    Token next() noexcept;
    /// Takes the next token if it is `text`.
    bool accept(std::string_view text) noexcept;

    struct Block {
        bool closed;
        std::size_t depth;
        /// Whether it has a `.callprototype` or `.calltargets`.
        bool calls_indirectly = false;
        /// Whether it reads `%envreg1`, where a cooperative launch leaves what a grid synchronises by.
        bool reads_grid_state = false;
    };

    /// With a `{` next, moves past its `}` much faster than token by token. Reports the deepest nesting.
    Block skip_block() noexcept;

    /// The text from the next token on, for a caller that reads some of it by itself and then skips that.
    std::string_view rest() const noexcept { return text_.substr(position()); }
    void skip(std::size_t bytes) noexcept;

    /// Offsets: where the next token starts, and where the last one taken ended.
    std::size_t position() const noexcept { return at_ - ahead_.text.size(); }
    std::size_t consumed() const noexcept { return consumed_; }

private:
    void advance() noexcept;
    bool skip_comment() noexcept;
    void skip_string() noexcept;
    void skip_number() noexcept;
    void skip_past(std::string_view marker, std::size_t from) noexcept;

    std::string_view text_;
    std::size_t at_ = 0;
    std::size_t consumed_ = 0;
    Token ahead_;
};

inline bool is_location(const Token& token) noexcept { return token == ".loc" || token == ".loc_intermediate"; }

/// With a `{` next, moves past its `}`, or gives false. Unlike `skip_block`, it is not misled by the free text from
/// `.source_begin` to `.source_end`, which is one string.
bool skip_any_block(Lexer& lexer) noexcept;

/// Moves past the operands of a `.loc`, which no semicolon ends.
void skip_location(Lexer& lexer) noexcept;

}  // namespace cuload::detail::ptx
