#pragma once

#include <cstdint>

#include "image/ptx/declarations.hpp"

namespace cuload::detail::ptx {

/// The value of a constant expression.
struct Constant {
    /// `single` is a `0f` literal just as it was written, whose 32 bits ptxas never converts.
    enum class Type { signed_integer, unsigned_integer, real, single, address };

    Type type = Type::signed_integer;
    /// Of an integer or a float, or of a double.
    std::uint64_t bits = 0;

    double real() const noexcept;
};

/// Reads an expression, and works it out as ptxas does. `budget` limits its nesting.
Constant read_expression(Lexer& lexer, const ValueBudget& budget);

}  // namespace cuload::detail::ptx
