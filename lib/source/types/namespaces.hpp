#pragma once

#include <cuload/symbols.hpp>

namespace cuload::detail {

/// The namespaces that a text opens, in its own words. Those that a macro opens, or may make inline, are left out.
std::vector<Namespace> namespaces_in(std::string_view text);

}  // namespace cuload::detail
