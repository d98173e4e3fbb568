#pragma once

#include <string_view>

#include "support/bytes.hpp"

namespace cuload::detail {

/// Refuses data that no reader recognised, saying what it is instead.
[[noreturn]] void refuse_impostor(Bytes bytes, std::string_view name);

/// Refuses source that spells an image as an array or a string. It is for source that has no device code of its own.
void refuse_spelled_image(std::string_view text, std::string_view name);

}  // namespace cuload::detail
