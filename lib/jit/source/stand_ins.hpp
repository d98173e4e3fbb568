#pragma once

#include <cuload/compile.hpp>
#include <vector>

#include "jit/source/includes.hpp"

namespace cuload::detail {

/// For NVRTC, which has no C or C++ library: as much of the usual headers as device code can use, with the host's own
/// types and macros. A file that needs more fails to compile, and so goes to nvcc.
const std::vector<Header>& stand_in_headers();

bool defines(const Header& stand_in, std::string_view macro);

/// One of them, which NVRTC reads before the source. It mends what NVRTC's built-in header has otherwise than nvcc.
inline constexpr std::string_view prelude = "cuload_prelude.h";

/// Options that undo what the stand-ins do, for source that nvcc refuses or cannot be had for.
inline constexpr std::string_view with_long_long = "-DCULOAD_LONG_LONG";
inline constexpr std::string_view with_own_pow = "-DCULOAD_OWN_POW";
/// NVRTC would override a macro of the real name.
inline constexpr std::string_view arch_list_for_nvrtc = "-DCULOAD_ARCH_LIST=";

/// Copies of NVIDIA's headers that the source reaches and that give NVRTC other integer types than the host's, changed
/// not to.
std::vector<Header> mended_headers(const IncludeScan& scan);

}  // namespace cuload::detail
