#pragma once

#include <vector>

#include "image/image_data.hpp"

namespace cuload::detail {

/// Renames the statics that several of these link inputs have under one symbol, as nvcc -rdc does and NVRTC does
/// not. The driver finds a variable by its symbol, and would always give the first.
void part_statics(std::vector<Image>& inputs);

}  // namespace cuload::detail
