#pragma once

#include <string>
#include <string_view>

namespace cuload::detail {

/// The source without its comments, and without the bodies of those functions that cannot shape a variable's or a
/// parameter's type. It compiles sooner, and stays the same through most edits. It may lack templates that only a
/// body instantiates, and where macros hide its structure, it may not compile.
std::string skeleton_of(std::string_view source);

/// A skeleton without the `#include` of each of NVIDIA's template libraries that it does not name. Parsing those takes
/// nearly all of a compile's time. It does not compile if it relies on what they include in turn.
std::string without_unnamed_libraries(std::string_view skeleton);

}  // namespace cuload::detail
