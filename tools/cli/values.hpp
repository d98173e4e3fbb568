#pragma once

#include <cuload/cuload.hpp>

// Numbers on the command line, and their bytes.

namespace cli {

using Bytes = std::vector<std::byte>;

/// "f32", "s64", or C's names such as "float" and "int". Empty for anything else.
std::optional<cuload::Scalar> scalar_named(std::string_view name);
std::size_t size_of(cuload::Scalar scalar);

/// The type of a variable's elements as far as the image tells, or `unknown`.
cuload::Scalar element_type(const cuload::Variable& variable);
cuload::Scalar element_type(const cuload::Field& field);

/// A list such as "1,2.5,-3". Throws for a value that is not a number of that type.
Bytes parse_values(std::string_view list, cuload::Scalar type);

/// One string for each element. An unknown type gives words in hexadecimal.
std::vector<std::string> format_values(std::span<const std::byte> bytes, cuload::Scalar type);

/// The first few elements.
std::string preview(std::span<const std::byte> bytes, cuload::Scalar type, std::size_t most);

}  // namespace cli
