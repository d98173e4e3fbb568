#pragma once

#include "image/types/type.hpp"

namespace cuload::detail {

/// The type that a text spells, or null. It knows C's numbers, CUDA's vectors and small floats, pointers and arrays
/// of those, `void*`, and `{float, int}` for a struct that is laid out as usual.
TypeRef type_spelled(std::string_view text);

}  // namespace cuload::detail
