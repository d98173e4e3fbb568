#pragma once

#include "image/types/type.hpp"

// Whether bytes that are written as one type mean the same when they are read as another.

namespace cuload::detail {

/// "4-byte float", "2-byte __half" or "16-byte struct".
std::string describe(const Type& type);

/// Whether a pointer to the one may stand for a pointer to the other, as far as their sizes tell: they are the same, or
/// one is a vector or an array of the other.
bool strides_agree(const Type& a, const Type& b);

/// The first of the device's scalars that `given` has not in the same place, or a pointer that points at something
/// else there; empty if there is none. Both sides repeat, so that an array of `float` may stand for one of `float2`, or
/// the other way round. A sign is no difference, nor is an integer for a pointer, and bytes stand for anything.
/// `whose` names the other side, as in "the host type".
std::optional<std::string> shape_difference(const Type& device, const Type& given, std::string_view whose);

}  // namespace cuload::detail
