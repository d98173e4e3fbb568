#pragma once

#include <cuload/configure.hpp>

namespace cuload::detail {

/// What `configure` was given, which it cannot change after this.
const Configuration& configuration();

}  // namespace cuload::detail
