#pragma once

#include <cuload/error.hpp>
#include <functional>

namespace cuload::detail {

/// Turns the log of NVRTC or nvcc into the first error's file, line and text, and a hint for the usual mistakes.
/// `text_of` gives a file's text, or nothing. The line is quoted from that, since nvcc's log has it preprocessed.
Error explain_compile_failure(std::string_view name, const std::string& log,
                              const std::function<std::string(std::string_view file)>& text_of);

/// Whether the failure is only that the source uses the device runtime, and so must be relocatable.
bool wants_relocatable_code(std::string_view log);

/// The header that was not found, if that is why it failed.
std::string missing_header(std::string_view log);

/// Whether NVRTC failed for want of something that only nvcc has: host headers, or host code.
bool needs_host_compiler(const Error& error);

/// A failure in one of the toolkit's headers, placed at the `#include` of `header` in the user's own file.
Error blame_include(std::string_view file, std::string_view text, std::string_view header, const std::string& log);

/// Whether the other compiler is to be tried. One that died has not refused the source, and may take it next time, so
/// the meaning of the source must not change.
bool gives_way(const Error& failure);

/// Of two compilers' failures on one source, the one to report: the first, unless that compiler plainly cannot take
/// such source and the second can.
const Error& truer_failure(const Error& first, const Error& second);

}  // namespace cuload::detail
