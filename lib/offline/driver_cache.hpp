#pragma once

#include <optional>
#include <string>

#include "target/compatibility.hpp"

namespace cuload::detail {

/// Why the driver, as this process's environment sets it up, would not keep what it makes of this much PTX.
std::optional<std::string> driver_cache_warning(std::size_t ptx_bytes, Arch gpu);

}  // namespace cuload::detail
