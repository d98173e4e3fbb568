#pragma once

#include <cuload/compile.hpp>
#include <vector>

namespace cuload::detail {

/// cuload's own headers, so that source that is compiled at run time needs none of them installed.
const std::vector<Header>& public_headers();

}  // namespace cuload::detail
