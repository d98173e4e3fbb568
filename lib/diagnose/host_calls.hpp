#pragma once

#include "diagnose/compile_warnings.hpp"
#include "image/image_data.hpp"

namespace cuload::detail {

/// What may call a module's functions from outside.
enum class Callers { only_kernels, other_modules };

/// The first of these calls that device code can reach, or null. nvcc also warns of those in functions that only the
/// host uses, but in PTX with debug information each call that it left out is still there, through a null pointer.
const HostCall* find_reached(std::span<const HostCall> calls, const Image& debug_ptx, Callers callers);

}  // namespace cuload::detail
