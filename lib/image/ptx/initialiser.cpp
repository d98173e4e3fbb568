#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

#include "image/ptx/declarations.hpp"
#include "image/symbols.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cuload::detail::ptx {
namespace {

/// Binary operators on integers, by their first character, from the loosest binding to the tightest.
constexpr std::string_view operators[] = {"|", "^", "&", "<>", "+-", "*/"};

std::uint64_t apply(char operation, std::uint64_t a, std::uint64_t b) {
    const auto signed_a = static_cast<std::int64_t>(a);
    const auto signed_b = static_cast<std::int64_t>(b);
    switch (operation) {
        case '|': return a | b;
        case '^': return a ^ b;
        case '&': return a & b;
        case '<': return a << (b & 63);
        case '>': return static_cast<std::uint64_t>(signed_a >> (b & 63));
        case '+': return a + b;
        case '-': return a - b;
        case '*': return a * b;
        default:
            if (signed_b == 0) throw Unreadable{};
            return signed_b == -1 ? 0 - a : static_cast<std::uint64_t>(signed_a / signed_b);
    }
}

class Initialiser {
public:
    Initialiser(Lexer& lexer, const Type& type, const Shape& shape, const ValueBudget& budget)
        : lexer_{lexer}, type_{type}, shape_{shape}, budget_{budget} {}

    /// Reads one element of `level` into the bytes at `offset`, and returns where it ended.
    std::size_t read(std::size_t level, std::size_t offset) {
        if (!lexer_.accept("{")) return store(offset);
        if (level == shape_.size()) throw Unreadable{};
        const std::size_t stride = size_of(type_, shape_, level + 1);
        for (bool more = lexer_.peek() != "}"; more; more = lexer_.accept(",")) {
            // Braces make a whole row, however little is in them; bare values just follow one another.
            const bool row = lexer_.peek() == "{";
            const std::size_t end = read(level + 1, offset);
            if (!row) offset = end;
            if (row && __builtin_add_overflow(offset, stride, &offset)) throw Unreadable{};
        }
        expect(lexer_, "}");
        return offset;
    }

    std::vector<std::byte> bytes;
    bool has_address = false;

private:
    std::size_t store(std::size_t offset) {
        const std::size_t limit = budget_.limits.entry_bytes;
        addressed_ = false;
        std::uint64_t bits = type_.scalar == Scalar::f32 || type_.scalar == Scalar::f64 ? floating() : integer(0, 0);
        if (addressed_) bits = 0;
        enforce_limit(offset, limit, budget_.file, "the size of an initial value", "entry_bytes");
        const std::size_t end = offset + type_.size;
        if (end > bytes.size()) {
            budget_.bytes_so_far += end - bytes.size();
            enforce_limit(budget_.bytes_so_far, limit, budget_.file, "the size of the initial values", "entry_bytes");
            bytes.resize(end);
        }
        std::memcpy(&bytes[offset], &bits, std::min(type_.size, sizeof bits));
        return end;
    }

    /// `0f` and `0d` give the exact bits of a float and a double.
    static std::optional<std::uint64_t> exact_bits(std::string_view text, char letter) {
        if (text.size() < 3 || text[0] != '0' || (text[1] | 0x20) != letter) return std::nullopt;
        return whole_number<std::uint64_t>(text.substr(2), 16);
    }

    std::uint64_t floating() {
        const bool single = type_.scalar == Scalar::f32;
        const bool negative = lexer_.accept("-");
        const std::string_view text = lexer_.next().text;
        if (const auto bits = exact_bits(text, single ? 'f' : 'd'); bits && !negative) return *bits;

        double value = 0;
        const char* const first = text.data();
        if (const auto narrow = exact_bits(text, 'f')) {
            value = static_cast<double>(std::bit_cast<float>(static_cast<std::uint32_t>(*narrow)));
        } else if (const auto wide = exact_bits(text, 'd')) {
            value = std::bit_cast<double>(*wide);
        } else if (text.empty() || std::from_chars(first, first + text.size(), value).ptr != first + text.size()) {
            throw Unreadable{};
        }
        if (negative) value = -value;
        return single ? std::bit_cast<std::uint32_t>(static_cast<float>(value)) : std::bit_cast<std::uint64_t>(value);
    }

    std::uint64_t integer(std::size_t binding, std::size_t depth) {
        if (binding == std::size(operators)) return operand(depth);
        std::uint64_t value = integer(binding + 1, depth);
        while (lexer_.peek().type == Token::Type::punctuation && contains(operators[binding], lexer_.peek().text)) {
            const std::string_view operation = lexer_.next().text;
            if (operation == "<" || operation == ">") expect(lexer_, operation);
            value = apply(operation[0], value, integer(binding + 1, depth));
        }
        return value;
    }

    std::uint64_t operand(std::size_t depth) {
        enforce_limit(depth, budget_.limits.nesting, budget_.file, "the nesting of an expression", "nesting");
        if (lexer_.accept("-")) return 0 - operand(depth + 1);
        if (lexer_.accept("~")) return ~operand(depth + 1);
        if (lexer_.peek() == "(") return parenthesised(depth);

        if (lexer_.peek().type != Token::Type::name && lexer_.peek().type != Token::Type::number) throw Unreadable{};
        const Token token = lexer_.next();
        if (token.type == Token::Type::name) {
            has_address = addressed_ = true;
            return lexer_.peek() == "(" ? parenthesised(depth) : 0;  // generic(name)
        }
        if (const auto bits = exact_bits(token.text, type_.size == 4 ? 'f' : 'd')) return *bits;
        const std::uint64_t value = integer_literal(token.text);
        if (lexer_.peek() != "(" || value == 0) return value;
        return (parenthesised(depth) & value) >> std::countr_zero(value);  // 0xFF00(x) is one byte of x
    }

    std::uint64_t parenthesised(std::size_t depth) {
        expect(lexer_, "(");
        const std::uint64_t value = integer(0, depth + 1);
        expect(lexer_, ")");
        return value;
    }

    Lexer& lexer_;
    const Type& type_;
    const Shape& shape_;
    const ValueBudget& budget_;
    /// Whether the element being read has an address in it.
    bool addressed_ = false;
};

}  // namespace

void read_value(Lexer& lexer, const Type& type, const Shape& shape, const ValueBudget& budget, Variable& variable) {
    variable.size = size_of(type, shape);
    variable.scalar = type.scalar;
    if (!lexer.accept("=")) return;

    Initialiser initialiser{lexer, type, shape, budget};
    const std::size_t end = initialiser.read(0, 0);
    if (!shape.empty() && shape.front() == 0) variable.size = end;
    if (initialiser.bytes.size() > variable.size) throw Unreadable{};
    variable.initialised_with_address = initialiser.has_address;
    // A struct with a pointer in it is written as an array of .u64, whatever its other members are.
    if (initialiser.has_address && !shape.empty()) variable.scalar = Scalar::unknown;
    set_initial(variable, std::move(initialiser.bytes));
}

}  // namespace cuload::detail::ptx
