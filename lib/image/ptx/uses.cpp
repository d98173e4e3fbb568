#include "image/ptx/uses.hpp"

#include <algorithm>

#include "image/ptx/lexer.hpp"
#include "support/text.hpp"

namespace cuload::detail::ptx {
namespace {

struct Local {
    std::string_view name;
    /// Of a numbered declaration.
    std::optional<std::size_t> count{};
};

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
            } else if (is_location(first)) {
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

    /// `name<4>` declares name0 to name3, and not name.
    void declare(const Token& token) {
        if (token.type != Token::Type::name) return;
        if (lexer_.accept("<")) {
            hidden_.push_back({token.text, whole_number<std::size_t>(lexer_.peek().text).value_or(0)});
        } else if (!outline_.understood || outline_.by_name.contains(token.text)) {
            hidden_.push_back({token.text});
        }
    }

    bool is_hidden(std::string_view name) const {
        return std::ranges::any_of(hidden_, [&](const Local& local) {
            if (!local.count || !name.starts_with(local.name)) return name == local.name;
            return whole_number<std::size_t>(name.substr(local.name.size())).value_or(SIZE_MAX) < *local.count;
        });
    }

    Use* mention(const Token& token) {
        if (token.type != Token::Type::name) return nullptr;
        if (token.text.front() == '%' && !outline_.has_percent_names) return nullptr;  // most names are registers
        const auto found = outline_.by_name.find(token.text);
        const bool listed = found != outline_.by_name.end();
        if ((!listed && outline_.understood) || is_hidden(token.text)) return nullptr;
        // A statement that was not understood may declare any name.
        uses_.has_unknown |= !listed;
        return listed ? &uses_.names.emplace_back(Use{found->second, token.text}) : nullptr;
    }

    void read_directive(const Token& first) {
        const auto is_any = [&](std::initializer_list<std::string_view> all) {
            return std::ranges::count(all, first.text) != 0;
        };
        uses_.declares_shared |= first == ".shared";
        uses_.declares_static |= is_any({".global", ".const"});
        const bool declaration = is_any({".reg", ".local", ".param", ".shared", ".global", ".const"});
        bool values = !declaration && !is_any({".callprototype", ".branchtargets", ".pragma"});
        uses_.has_unknown |= values && first != ".calltargets";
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
        bool in_constant_space = false;
        bool addressed_by_name = false;
        while (const Token token = next_in_statement()) {
            if (token.type == Token::Type::punctuation) {
                parentheses += (token == "(" ? 1 : 0) - (token == ")" ? 1 : 0);
                if (token == "[" || token == "]") bracketed = token == "[";
            } else if (token.type == Token::Type::directive) {
                in_constant_space |= token == ".const";
            } else if (token.type == Token::Type::name && opcode != "bra") {
                const bool callee = awaits_callee && parentheses == 0;
                Use* const use = mention(token);
                if (use != nullptr) *use = {use->statement, use->text, callee, needs_symbol(bracketed), bracketed};
                uses_.calls_indirectly |= callee && use == nullptr;
                awaits_callee &= !callee;
                addressed_by_name |= use != nullptr && (bracketed || use->needs_symbol);
            }
        }
        uses_.computes_in_constant_space |= in_constant_space && !(opcode == "ld" && addressed_by_name);
    }

    bool needs_symbol(bool bracketed) const {
        const Token& next = lexer_.peek();
        return next == "[" || (!bracketed && (next == "+" || next == "-"));
    }

    const Outline& outline_;
    Lexer lexer_;
    /// The parameters and locals in scope that may hide a name of the module.
    std::vector<Local> hidden_;
    Uses uses_;
};

}  // namespace

Uses uses_of(const Outline& outline, const Statement& statement) {
    if (statement.role == Role::section || statement.body.empty() || statement.is_plain_data) return {};
    Walker walker{outline, statement};
    return statement.is_code() ? walker.read_function(statement) : walker.read_initialiser();
}

}  // namespace cuload::detail::ptx
