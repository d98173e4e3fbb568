#pragma once

#include <cuload/symbols.hpp>

namespace cuload::detail {

/// Ends the name of every record.
inline constexpr std::string_view layout_suffix = "_cuload_layout";

bool is_layout_record(std::string_view symbol);

/// Finds the records of annotations and of the compiler's types, gives each to its variables or kernels, and removes
/// it from the variables. The lists must be sorted by name.
void attach_layouts(Symbols& symbols);

}  // namespace cuload::detail
