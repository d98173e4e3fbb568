#pragma once

#include <cstdint>

#include "image/types/type.hpp"

// This folder serves a host without static types, such as Python. It decides what each value may stand for, which
// overload a call means, and how one module spreads over several GPUs.

namespace cuload::detail {

/// The bits of a scalar, or of a bitfield, in the low end of a word.
using Bits = std::uint64_t;

/// Any integer that a scalar can hold.
struct Integer {
    /// In two's complement.
    Bits bits = 0;
    bool is_negative = false;
};

/// Whether it is `float`, `double`, or one of the smaller floats whose format is known.
bool is_real(const Type& type) noexcept;
/// `bool`, `char` and enums count.
bool is_integer(const Type& type) noexcept;

/// Rounded to the nearest. Empty if it is too large for the type, which `is_real`.
std::optional<Bits> real_bits(const Type& type, double value) noexcept;
double real_value(const Type& type, Bits bits) noexcept;

/// Whether a type that `is_integer` can hold the value in `width` bits. `char`, and an integer of unknown sign, take
/// both ranges.
bool holds(const Type& type, std::size_t width, Integer value) noexcept;
Integer integer_value(const Type& type, std::size_t width, Bits bits) noexcept;

/// `width` bits, from bit `first` of `place` on. The bits around them stay.
void put_bits(std::byte* place, std::size_t first, std::size_t width, Bits bits) noexcept;
Bits get_bits(const std::byte* place, std::size_t first, std::size_t width) noexcept;

}  // namespace cuload::detail
