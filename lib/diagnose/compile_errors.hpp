#pragma once

#include <cuload/error.hpp>

namespace cuload::detail {

/// Turns NVRTC's log into the first error's file, line and text, and a hint for the usual mistakes.
Error explain_compile_failure(std::string_view name, const std::string& log);

/// Whether the failure is only that the source uses the device runtime, and so must be relocatable.
bool wants_relocatable_code(std::string_view log);

}  // namespace cuload::detail
