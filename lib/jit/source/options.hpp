#pragma once

#include <cuload/compile.hpp>
#include <string>
#include <string_view>

namespace cuload::detail {

inline constexpr std::string_view pre_include = "--pre-include=";

/// The options in the one spelling that the rest of cuload reads. Raw include folders join `include_paths`, and
/// all are absolute. Of the other raw options, macros read `-DNAME` and `-UNAME`, and headers `--pre-include=FILE`.
CompileOptions normalised(CompileOptions options);

/// Whether a raw option is one of NVRTC's for precompiled headers.
bool is_about_precompiling(std::string_view option) noexcept;

/// `NAME=VALUE` as a line of source.
std::string as_directive(std::string_view define);

}  // namespace cuload::detail
