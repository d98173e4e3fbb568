#pragma once

#include <cuload/symbols.hpp>

namespace cuload::detail {

/// Ends the name of every record.
inline constexpr std::string_view layout_suffix = "_cuload_layout";

bool is_layout_record(std::string_view symbol);

/// Finds the records that <cuload/layout.cuh> defines, gives each to its variable or kernels, and removes it from the
/// variables. The lists must be sorted by name.
void attach_layouts(Symbols& symbols);

}  // namespace cuload::detail
