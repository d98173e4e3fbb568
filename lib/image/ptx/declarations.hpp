#pragma once

#include <cstdint>
#include <cuload/limits.hpp>
#include <cuload/symbols.hpp>
#include <exception>

#include "image/ptx/lexer.hpp"

// The parts that declarations of variables and functions are made of.

namespace cuload::detail::ptx {

/// Syntax that this reader does not know. It may be wrong, or merely new.
struct Unreadable : std::exception {};

void expect(Lexer& lexer, std::string_view text);
std::string_view expect_name(Lexer& lexer);
std::uint64_t integer_literal(std::string_view text);

struct Type {
    /// Of one scalar.
    std::size_t size = 0;
    Scalar scalar = Scalar::unknown;
    std::size_t lanes = 1;
    std::size_t alignment = 0;
    bool managed = false;
};

/// `.texref`, `.surfref` or `.samplerref`.
bool is_reference_type(const Token& token) noexcept;

/// The directives between a state space and a name.
Type read_type(Lexer& lexer);

/// Array dimensions, outermost first, then vector lanes. The first is 0 for `[]`.
using Shape = std::vector<std::size_t>;

Shape read_shape(Lexer& lexer, const Type& type);
/// The bytes in the dimensions from `level` inwards.
std::size_t size_of(const Type& type, const Shape& shape, std::size_t level = 0);

struct Signature {
    std::string_view name{};
    /// All that its declaration tells of a kernel, but for the name.
    KernelInfo kernel{};
    /// Of its parameters, with the padding between them.
    std::size_t bytes = 0;
};

/// From after `.entry` or `.func` up to the body or the `;`.
Signature read_signature(Lexer& lexer, bool kernel);

/// What keeps initialisers from taking unbounded memory.
struct ValueBudget {
    std::string_view file;
    const Limits& limits;
    std::size_t& bytes_so_far;
};

/// Reads any `= initialiser`, and fills in the variable's size, type and initial value.
void read_value(Lexer& lexer, const Type& type, const Shape& shape, const ValueBudget& budget, Variable& variable);

}  // namespace cuload::detail::ptx
