#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

#include "image/ptx/expression.hpp"
#include "image/symbols/symbols.hpp"
#include "support/error.hpp"

namespace cuload::detail::ptx {
namespace {

/// A real number goes into any type of 32 or 64 bits as a float of that width.
std::uint64_t bits_for(const Type& type, const Constant& value) {
    if (value.type == Constant::Type::address) return 0;
    const bool floating = is_floating(type.scalar);
    if (value.type == Constant::Type::single || (value.type != Constant::Type::real && !floating)) return value.bits;
    if (type.size == sizeof(float)) return std::bit_cast<std::uint32_t>(static_cast<float>(value.real()));
    return type.size == sizeof(double) ? std::bit_cast<std::uint64_t>(value.real()) : 0;
}

class Initialiser {
public:
    Initialiser(Lexer& lexer, const Type& type, const Shape& shape, const ValueBudget& budget)
        : lexer_{lexer}, type_{type}, shape_{shape}, budget_{budget} {}

    /// Reads one element of `level`, and returns how many it has of the next. Unlike C, ptxas does not pad a short row:
    /// the values just follow one another.
    std::size_t read(std::size_t level) {
        if (!lexer_.accept("{")) {
            store(read_expression(lexer_, budget_));
            return 1;
        }
        if (level == shape_.size()) throw Unreadable{};
        std::size_t count = 0;
        for (bool more = lexer_.peek() != "}"; more; more = lexer_.accept(","), ++count) {
            count += read_plain_bytes();
            read(level + 1);
        }
        expect(lexer_, "}");
        return count;
    }

    std::vector<std::byte> bytes;
    bool has_address = false;

private:
    /// Compilers write every table as `1, 0, 255, `, and to take that token by token is slow.
    std::size_t read_plain_bytes() {
        if (type_.size != 1) return 0;
        const std::string_view text = lexer_.rest();
        const std::size_t before = bytes.size();
        std::size_t taken = 0;
        while (true) {
            std::uint8_t value = 0;
            const auto [end, error] = std::from_chars(text.data() + taken, text.data() + text.size(), value);
            const auto length = static_cast<std::size_t>(end - text.data()) - taken;
            const bool is_octal = length > 1 && text[taken] == '0';
            if (error != std::errc{} || is_octal || !text.substr(taken + length).starts_with(", ")) break;
            bytes.push_back(std::byte{value});
            taken += length + 2;
        }
        lexer_.skip(taken);
        spend(bytes.size() - before);
        return bytes.size() - before;
    }

    void spend(std::size_t size) const {
        budget_.bytes_so_far += size;
        enforce_limit(budget_.bytes_so_far, budget_.limits.entry_bytes, budget_.file, "the size of the initial values",
                      "entry_bytes");
    }

    void store(const Constant& value) {
        has_address |= value.type == Constant::Type::address;
        spend(type_.size);
        const std::uint64_t bits = bits_for(type_, value);
        bytes.resize(bytes.size() + type_.size);
        std::memcpy(&bytes[bytes.size() - type_.size], &bits, std::min(type_.size, sizeof bits));
    }

    Lexer& lexer_;
    const Type& type_;
    const Shape& shape_;
    const ValueBudget& budget_;
};

}  // namespace

void read_value(Lexer& lexer, const Type& type, const Shape& shape, const ValueBudget& budget, Variable& variable) {
    variable.size = size_of(type, shape);
    variable.scalar = type.scalar;
    if (!lexer.accept("=")) return;

    Initialiser initialiser{lexer, type, shape, budget};
    const std::size_t rows = initialiser.read(0);
    if (!shape.empty() && shape.front() == 0) {
        Shape counted = shape;
        counted.front() = rows;
        variable.size = size_of(type, counted);
    }
    if (initialiser.bytes.size() > variable.size) throw Unreadable{};
    variable.initialised_with_address = initialiser.has_address;
    // A struct with a pointer in it is written as an array of .u64, whatever its other members are.
    if (initialiser.has_address && !shape.empty()) variable.scalar = Scalar::unknown;
    set_initial(variable, std::move(initialiser.bytes));
}

}  // namespace cuload::detail::ptx
