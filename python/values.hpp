#pragma once

#include "arrays.hpp"

// Python's values as the bytes of a device type, and back.

namespace cuload::python {

/// Python's own number for a scalar of NumPy or ctypes. Anything else stays as it is.
nb::object plain(nb::handle value);

/// What one value is to become.
struct Room {
    const Type& type;
    const Place& place;
    /// As many zeros as the type has bytes.
    std::byte* bytes;
    /// Empty where the type's own will do.
    std::string_view spelling{};
};

/// `arrays` is null for a variable, whose pointers take addresses, since it could not keep an array alive.
/// Throws a `Misfit`.
void encode(nb::handle value, const Room& room, Arrays* arrays);
/// For a kernel's parameter.
void encode(nb::handle value, const Formal& formal, std::byte* bytes, Arrays& arrays);

/// How far the value is from the parameter's type, for the choice of an overload. Empty if it cannot be given.
std::optional<int> conversions(nb::handle value, const Formal& formal, Arrays& arrays);

/// A number, a list, a dict, or `bytes` where the type is not known.
nb::object decode(const Type& type, const std::byte* bytes);

}  // namespace cuload::python
