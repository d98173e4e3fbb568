#pragma once

#include <cuload/compile.hpp>
#include <vector>

namespace cuload::detail {

/// For NVRTC, which has no C or C++ library: as much of the usual headers as device code can use.
/// A file that needs more fails to compile, and so goes to nvcc.
const std::vector<Header>& stand_in_headers();

}  // namespace cuload::detail
