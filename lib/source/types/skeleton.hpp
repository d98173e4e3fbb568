#pragma once

#include <string>
#include <string_view>

namespace cuload::detail {

/// The source without its comments, and without the bodies of those functions that cannot shape a variable's or a
/// parameter's type. It compiles sooner, and stays the same through most edits. It may lack templates that only a
/// body instantiates, and where macros hide its structure, it may not compile.
std::string skeleton_of(std::string_view source);

}  // namespace cuload::detail
