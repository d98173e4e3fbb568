#pragma once

#include "image/ptx/outline.hpp"

namespace cuload::detail::ptx {

/// Marks the variables that a function's address is stored to, or that an indirect call's target is loaded from.
/// Their values cannot tell: in a whole program a function pointer is a small index into a table.
void mark_function_pointers(Outline& outline);

}  // namespace cuload::detail::ptx
