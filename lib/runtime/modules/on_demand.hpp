#pragma once

#include "jit/prepare.hpp"
#include "runtime/instance.hpp"

namespace cuload::detail {

/// An instance with a unit for each piece of the partition. Only the storage is compiled now.
Handle<Instance> on_demand(Parted parted, const Context& context, bool background);

}  // namespace cuload::detail
