#pragma once

#include <cuload/image.hpp>

#include "image/types/module_types.hpp"

namespace cuload::detail {

/// The types of the user's variables and of the kernels' parameters, from PTX that was made with -G. A symbol whose
/// type is not told in full is left out. Throws `damaged` or `too_large`.
ModuleTypes read_debug_types(const Image& ptx);

}  // namespace cuload::detail
