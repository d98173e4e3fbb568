#pragma once

#include <optional>
#include <string_view>

namespace cuload::detail {

/// Whether nvcc may define this macro, through the host compiler or its headers, where NVRTC does not.
bool is_host_macro(std::string_view name);

/// Whether NVRTC defines this macro, if that is certain whatever the source includes.
std::optional<bool> is_defined_for_nvrtc(std::string_view name);

}  // namespace cuload::detail
