#pragma once

#include <set>

#include "live/own_code.hpp"

namespace cuload::detail {

using ConstantNames = std::set<std::string_view>;

/// The unqualified names of the constants of namespaces and classes, such as `constexpr int tile = 16;`, but for any
/// that a device variable has too.
ConstantNames host_constants_in(const OwnCode& own);

}  // namespace cuload::detail
