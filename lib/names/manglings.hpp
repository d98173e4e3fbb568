#pragma once

#include <optional>
#include <string>
#include <string_view>

// The manglings that libstdc++'s demangler does not read by itself.

namespace cuload::detail {

using Demangler = std::optional<std::string> (*)(const std::string& symbol);

/// Takes out of an Itanium symbol what compilers have added since about 2023, and demangles the rest: constraints,
/// declarations of template parameters, and 16-bit floats. A type that can then no longer be told reads `auto`.
std::optional<std::string> demangle_modern(std::string symbol, Demangler demangle);

/// The path of a symbol in Rust's v0 mangling, without its generic arguments. Empty for a method.
std::optional<std::string> demangle_rust(std::string_view symbol);

}  // namespace cuload::detail
