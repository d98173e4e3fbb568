#pragma once

#include <string>
#include <string_view>

#include "jit/plan/task.hpp"

namespace cuload::detail {

inline constexpr std::string_view pre_include = "--pre-include=";
inline constexpr std::string_view system_folder = "-isystem=";

/// The options in the one spelling that the rest of cuload reads. Raw include folders join `include_paths`, and
/// all paths are absolute. Of the other raw options, macros read `-DNAME` and `-UNAME`, headers `--pre-include=FILE`,
/// and system folders `-isystem=FOLDER`.
CompileOptions normalised(CompileOptions options);

/// Moves the raw options that also concern the assembler or the linker to where every route finds them.
void lift_raw_options(Task& task);

/// The user's own folders of headers, in the order in which they are searched.
std::vector<std::string> user_folders(const CompileOptions& options);

/// Whether a raw option is one of NVRTC's for precompiled headers.
bool is_about_precompiling(std::string_view option) noexcept;

/// Whether all that an option of the host compiler does to device code is to define macros, as -mavx2 does.
bool only_defines_macros(std::string_view host_option) noexcept;

/// `NAME=VALUE` as a line of source.
std::string as_directive(std::string_view define);

}  // namespace cuload::detail
