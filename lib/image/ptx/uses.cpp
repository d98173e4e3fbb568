#include "image/ptx/uses.hpp"

#include <algorithm>

#include "image/ptx/lexer.hpp"

namespace cuload::detail::ptx {
namespace {

class Walker {
public:
    Walker(const Outline& outline, const Statement& statement) : outline_{outline}, lexer_{statement.body} {}

    Uses read_function(const Statement& function) {
        for (Lexer signature{function.declaration}; signature.peek();) {
            if (const Token token = signature.next(); token.text.data() != function.name.data()) declare(token);
        }
        std::vector<std::size_t> scopes;
        while (const Token first = lexer_.next()) {
            if (first == "{") {
                scopes.push_back(hidden_.size());
            } else if (first == "}" && !scopes.empty()) {
                hidden_.resize(scopes.back());
                scopes.pop_back();
            } else if (first == "@") {
                lexer_.accept("!");
                lexer_.next();
            } else if (first == ".loc") {
                skip_location(lexer_);
            } else if (first.type == Token::Type::directive) {
                read_directive(first);
            } else if (first.type == Token::Type::name && !lexer_.accept(":")) {
                read_instruction(first);
            }
        }
        return std::move(uses_);
    }

    Uses read_initialiser() {
        while (const Token token = lexer_.next()) {
            if (token != "generic" || lexer_.peek() != "(") mention(token);
        }
        return std::move(uses_);
    }

private:
    /// Empty at the end of a statement, whose semicolon it takes.
    Token next_in_statement() { return lexer_.accept(";") ? Token{} : lexer_.next(); }

    void declare(const Token& token) {
        if (token.type == Token::Type::name && outline_.by_name.contains(token.text)) hidden_.push_back(token.text);
    }

    Use* mention(const Token& token) {
        if (token.type != Token::Type::name) return nullptr;
        if (token.text.front() == '%' && !outline_.has_percent_names) return nullptr;  // most names are registers
        const auto found = outline_.by_name.find(token.text);
        if (found == outline_.by_name.end() || std::ranges::count(hidden_, token.text) != 0) return nullptr;
        return &uses_.names.emplace_back(Use{found->second, token.text});
    }

    void read_directive(const Token& first) {
        uses_.declares_shared |= first == ".shared";
        uses_.declares_static |= first == ".global" || first == ".const";
        bool values = first == ".calltargets";
        const bool declaration = !values && first != ".callprototype" && first != ".branchtargets";
        while (const Token token = next_in_statement()) {
            values |= token == "=";
            if (values) mention(token);
            if (declaration && !values) declare(token);
        }
    }

    void read_instruction(const Token& opcode) {
        bool awaits_callee = opcode == "call";
        int parentheses = 0;
        bool bracketed = false;
        while (const Token token = next_in_statement()) {
            if (token.type == Token::Type::punctuation) {
                parentheses += (token == "(" ? 1 : 0) - (token == ")" ? 1 : 0);
                if (token == "[" || token == "]") bracketed = token == "[";
            } else if (token.type == Token::Type::directive) {
                uses_.converts_constant |= token == ".const" && (opcode == "cvta" || opcode == "isspacep");
            } else if (token.type == Token::Type::name && opcode != "bra") {
                const bool callee = awaits_callee && parentheses == 0;
                Use* const use = mention(token);
                if (use != nullptr) *use = {use->statement, use->text, callee, needs_symbol(bracketed)};
                uses_.calls_indirectly |= callee && use == nullptr;
                awaits_callee &= !callee;
            }
        }
    }

    bool needs_symbol(bool bracketed) const {
        const Token& next = lexer_.peek();
        return next == "[" || (!bracketed && (next == "+" || next == "-"));
    }

    const Outline& outline_;
    Lexer lexer_;
    /// Module-scope names that a parameter or a local hides just now.
    std::vector<std::string_view> hidden_;
    Uses uses_;
};

}  // namespace

Uses uses_of(const Outline& outline, const Statement& statement) {
    using Role = Statement::Role;
    if (statement.role == Role::section || statement.body.empty()) return {};
    Walker walker{outline, statement};
    return statement.is_code() ? walker.read_function(statement) : walker.read_initialiser();
}

}  // namespace cuload::detail::ptx
