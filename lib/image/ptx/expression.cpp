#include "image/ptx/expression.hpp"

#include <algorithm>
#include <bit>
#include <charconv>

#include "support/error.hpp"
#include "support/text.hpp"

namespace cuload::detail::ptx {
namespace {

using Is = Constant::Type;

/// From the loosest binding to the tightest, with a space on both sides of each.
constexpr std::string_view operators[] = {" || ",    " && ",        " | ",     " ^ ",   " & ",
                                          " == != ", " < > <= >= ", " << >> ", " + - ", " * / % "};

Constant truth(bool value) { return {Is::signed_integer, value ? 1U : 0U}; }
Constant real(double value) { return {Is::real, std::bit_cast<std::uint64_t>(value)}; }
bool is_real(const Constant& value) { return value.type == Is::real || value.type == Is::single; }

template <class T>
std::optional<Constant> compare(std::string_view operation, T a, T b) {
    if (operation == "==" || operation == "!=") return truth((a == b) == (operation == "=="));
    if (operation == "<" || operation == ">") return truth(operation == "<" ? a < b : a > b);
    if (operation == "<=" || operation == ">=") return truth(operation == "<=" ? a <= b : a >= b);
    return std::nullopt;
}

Constant apply_to_reals(std::string_view operation, double a, double b) {
    if (const std::optional<Constant> result = compare(operation, a, b)) return *result;
    if (operation == "+" || operation == "-") return real(operation == "+" ? a + b : a - b);
    if (operation == "*" || operation == "/") return real(operation == "*" ? a * b : a / b);
    throw Unreadable{};
}

Constant divide(std::string_view operation, const Constant& a, const Constant& b, Is type) {
    if (b.bits == 0) throw Unreadable{};
    if (operation == "%") return {Is::unsigned_integer, a.bits % b.bits};
    if (type == Is::unsigned_integer) return {type, a.bits / b.bits};
    const auto divisor = static_cast<std::int64_t>(b.bits);
    return {type, divisor == -1 ? 0 - a.bits : static_cast<std::uint64_t>(static_cast<std::int64_t>(a.bits) / divisor)};
}

Constant apply(std::string_view operation, const Constant& a, const Constant& b) {
    if (a.type == Is::address || b.type == Is::address) return {Is::address};
    if (is_real(a) || is_real(b)) return apply_to_reals(operation, a.real(), b.real());
    const Is type = std::max(a.type, b.type);
    const auto signed_a = static_cast<std::int64_t>(a.bits);
    if (const auto result = type == Is::unsigned_integer
                                ? compare(operation, a.bits, b.bits)
                                : compare(operation, signed_a, static_cast<std::int64_t>(b.bits)))
        return *result;
    if (operation == "||") return truth(a.bits != 0 || b.bits != 0);
    if (operation == "&&") return truth(a.bits != 0 && b.bits != 0);
    const std::uint64_t shift = b.bits & 63;
    switch (operation[0]) {
        case '|': return {type, a.bits | b.bits};
        case '^': return {type, a.bits ^ b.bits};
        case '&': return {type, a.bits & b.bits};
        case '<': return {a.type, a.bits << shift};
        case '>':
            return {a.type,
                    a.type == Is::unsigned_integer ? a.bits >> shift : static_cast<std::uint64_t>(signed_a >> shift)};
        case '+': return {type, a.bits + b.bits};
        case '-': return {type, a.bits - b.bits};
        case '*': return {type, a.bits * b.bits};
        default: return divide(operation, a, b, type);
    }
}

Constant literal(std::string_view text) {
    const char kind = text.size() > 2 && text[0] == '0' ? static_cast<char>(text[1] | 0x20) : '\0';
    if (kind == 'f' || kind == 'd') {
        if (const auto bits = whole_number<std::uint64_t>(text.substr(2), 16))
            return {kind == 'f' ? Is::single : Is::real, *bits};
        throw Unreadable{};
    }
    if (kind == 'x' || text.find_first_of(".eE") == std::string_view::npos) {
        const std::uint64_t value = integer_literal(text);
        return {text.ends_with('U') || value > INT64_MAX ? Is::unsigned_integer : Is::signed_integer, value};
    }
    double value = 0;
    const char* const first = text.data();
    if (std::from_chars(first, first + text.size(), value).ptr != first + text.size()) throw Unreadable{};
    return real(value);
}

class Evaluator {
public:
    Evaluator(Lexer& lexer, const ValueBudget& budget) : lexer_{lexer}, budget_{budget} {}

    Constant choice(std::size_t depth) {
        const Constant first = operand(depth);
        if (lexer_.peek() == "," || lexer_.peek() == "}") return first;  // as nearly always
        const Constant condition = binary(first, 0, depth);
        if (!lexer_.accept("?")) return condition;
        const Constant yes = choice(depth + 1);
        expect(lexer_, ":");
        const Constant no = choice(depth + 1);
        return condition.bits != 0 ? yes : no;
    }

private:
    /// The next operator, whose characters are tokens of their own, and how tightly it binds.
    std::pair<std::string_view, std::size_t> next_operator() const {
        const Token& token = lexer_.peek();
        for (std::size_t length = token.text.size() == 1 ? 2 : 0; length > 0; --length) {
            const std::string_view text{token.text.begin(), length};  // the module ends in a NUL
            const std::string spaced = ' ' + std::string{text} + ' ';
            for (std::size_t binding = 0; binding < std::size(operators) && !is_space(text.back()); ++binding) {
                if (contains(operators[binding], spaced)) return {text, binding};
            }
        }
        return {};
    }

    Constant binary(Constant value, std::size_t loosest, std::size_t depth) {
        while (true) {
            const auto [operation, binding] = next_operator();
            if (operation.empty() || binding < loosest) return value;
            for (std::size_t i = 0; i < operation.size(); ++i) lexer_.next();
            value = apply(operation, value, binary(operand(depth), binding + 1, depth));
        }
    }

    Constant operand(std::size_t depth) {
        enforce_limit(depth, budget_.limits.nesting, budget_.file, "the nesting of an expression", "nesting");
        const Token token = lexer_.peek();
        if (token.type == Token::Type::punctuation) return prefixed(depth);
        if (token.type != Token::Type::name && token.type != Token::Type::number) throw Unreadable{};
        lexer_.next();
        if (token == "WARP_SZ") return {Is::signed_integer, 32};
        const Constant value = token.type == Token::Type::name ? Constant{Is::address} : literal(token.text);
        if (lexer_.peek() != "(") return value;
        // generic(name), or 0xFF00(x) for one byte of x.
        const Constant inside = prefixed(depth);
        if (inside.type == Is::address || value.bits == 0) return {Is::address};
        return {Is::unsigned_integer, (inside.bits & value.bits) >> std::countr_zero(value.bits)};
    }

    Constant prefixed(std::size_t depth) {
        const Token prefix = lexer_.peek();
        if (!contains("+-~!(", prefix.text)) throw Unreadable{};
        lexer_.next();
        if (prefix == "(") return parenthesised(depth);
        const Constant value = operand(depth + 1);
        if (prefix == "+" || value.type == Is::address) return value;
        if (prefix == "-") return is_real(value) ? real(-value.real()) : Constant{value.type, 0 - value.bits};
        return prefix == "~" ? Constant{Is::unsigned_integer, ~value.bits} : truth(value.bits == 0);
    }

    Constant parenthesised(std::size_t depth) {
        const Token cast = lexer_.peek();
        const bool is_cast = lexer_.accept(".s64") || lexer_.accept(".u64");
        const Constant inside = is_cast ? Constant{} : choice(depth + 1);
        expect(lexer_, ")");
        if (!is_cast) return inside;
        const Constant value = operand(depth + 1);
        return value.type == Is::address
                   ? value
                   : Constant{cast == ".u64" ? Is::unsigned_integer : Is::signed_integer, value.bits};
    }

    Lexer& lexer_;
    const ValueBudget& budget_;
};

}  // namespace

double Constant::real() const noexcept {
    if (type == Type::single) return static_cast<double>(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
    if (type == Type::real) return std::bit_cast<double>(bits);
    return type == Type::unsigned_integer ? static_cast<double>(bits)
                                          : static_cast<double>(static_cast<std::int64_t>(bits));
}

Constant read_expression(Lexer& lexer, const ValueBudget& budget) { return Evaluator{lexer, budget}.choice(0); }

}  // namespace cuload::detail::ptx
