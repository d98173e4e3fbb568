#pragma once

#include "image/image_data.hpp"

// Fixes, in the flags of the compiler that made the file.

namespace cuload::detail {

/// "rebuild with -gencode ...": how to get code that runs on `arch`.
std::string hint_to_target(Producer producer, Arch arch);
std::string hint_to_relocate(Producer producer);
std::string hint_for_64_bits(Producer producer);

inline constexpr std::string_view optix_hint =
    "that is an OptiX call, which only OptiX supplies: load this code with optixModuleCreate";

}  // namespace cuload::detail
