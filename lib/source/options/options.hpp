#pragma once

#include <string>
#include <string_view>

#include "jit/plan/task.hpp"

namespace cuload::detail {

inline constexpr std::string_view pre_include = "--pre-include=";
/// Folders of headers, beside those of -I: for quoted names only, after the toolkit's, and last of all.
inline constexpr std::string_view quote_folder = "-iquote=";
inline constexpr std::string_view system_folder = "-isystem=";
inline constexpr std::string_view last_folder = "-idirafter=";

/// The options in the one spelling that the rest of cuload reads. Raw include folders join `include_paths`, and
/// all paths are absolute. Of the other raw options, macros read `-DNAME` and `-UNAME`, headers `--pre-include=FILE`,
/// and the other folders `-isystem=FOLDER` and so on.
CompileOptions normalised(CompileOptions options);

/// Moves the raw options that also concern the assembler or the linker to where every route finds them.
void lift_raw_options(Task& task);

/// The values of the options that start with one of the constants above.
std::vector<std::string> values_of(std::span<const std::string> options, std::string_view start);

/// The user's own folders of headers, in the order in which they are searched.
std::vector<std::string> user_folders(const CompileOptions& options);

/// Changes a compiler's flags so that it writes debug information and optimises nothing, and the source means the same.
void make_unoptimised(std::vector<std::string>& flags);

/// Whether a raw option is one of NVRTC's for precompiled headers.
bool is_about_precompiling(std::string_view option) noexcept;

/// Whether all that an option of the host compiler does to device code is to define macros, as -mavx2 does.
bool only_defines_macros(std::string_view host_option) noexcept;

/// The macros that the options define, as lines of source.
std::string macro_directives(const CompileOptions& options);

}  // namespace cuload::detail
