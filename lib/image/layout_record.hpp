#pragma once

#include <cuload/symbols.hpp>

namespace cuload::detail {

/// Ends the name of every record.
inline constexpr std::string_view layout_suffix = "_cuload_layout";

/// Finds the records that `CULOAD_LAYOUT` defines, gives each to its variable, and removes it from the list,
/// which must be sorted by name. <cuload/layout.cuh> describes the stored format.
void attach_layouts(std::vector<Variable>& variables);

}  // namespace cuload::detail
