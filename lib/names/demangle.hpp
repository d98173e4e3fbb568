#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cuload::detail {

/// A symbol as the source writes it, without a return type or the scopes that nvcc invents for statics.
std::string source_name(std::string_view symbol);

/// Under -rdc, nvcc names a static `__nv_static_<N>_<N characters>_<name>`.
std::string_view without_static_prefix(std::string_view symbol);

/// The file that nvcc names in the symbol of a static or of an anonymous namespace's member, or empty.
std::string source_file(std::string_view symbol);

/// `fill<float, 4>` of `fill<float, 4>(float*)`.
std::string_view without_parameters(std::string_view name) noexcept;

/// The parameter types in a source name; none for a name without a list, such as an `extern "C"` one.
std::vector<std::string_view> parameters_of(std::string_view name);

}  // namespace cuload::detail
