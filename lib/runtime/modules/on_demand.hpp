#pragma once

#include "jit/prepare.hpp"
#include "runtime/instance.hpp"

namespace cuload::detail {

/// An instance with a unit for each piece of `prepared.partition`. Only the storage is compiled now.
Handle<Instance> on_demand(Prepared prepared, const Context& context, const LoadOptions& options, bool background);

}  // namespace cuload::detail
