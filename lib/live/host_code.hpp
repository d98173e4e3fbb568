#pragma once

#include "jit/source/own_code.hpp"

namespace cuload::detail {

/// What the host was built from: under the empty name all that is not for the device alone, and under its own name
/// each macro and constant that this uses.
using HostCode = std::map<std::string, Digest>;

/// It errs towards too much: a type, for one, always counts.
HostCode host_code_in(const OwnCode& own);

/// What to say of a save that has changed it, if it has.
std::optional<std::string> host_difference(const HostCode& built, const HostCode& saved);

}  // namespace cuload::detail
