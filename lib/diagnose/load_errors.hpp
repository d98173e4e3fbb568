#pragma once

#include <cuload/error.hpp>

#include "target/compatibility.hpp"

namespace cuload::detail {

/// Why the driver refused code that passed every check made beforehand.
Error explain_load_failure(const Image& code, const Target& target, int result, const std::string& log);

}  // namespace cuload::detail
