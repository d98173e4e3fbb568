#pragma once

#include <string_view>

#include "support/bytes.hpp"

namespace cuload::detail {

/// Refuses data that no reader recognised, saying what it is instead.
[[noreturn]] void refuse_impostor(Bytes bytes, std::string_view name);

}  // namespace cuload::detail
