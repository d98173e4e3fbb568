#pragma once

#include "image/ptx/outline.hpp"

namespace cuload::detail::ptx {

/// Marks the kernels that use dynamic shared memory or synchronise the grid, themselves or through what they call.
/// `read_grid_state` are the statements that do the latter themselves.
void mark_launch_needs(Outline& outline, std::vector<std::size_t> read_grid_state);

}  // namespace cuload::detail::ptx
