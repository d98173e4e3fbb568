#pragma once

#include "runtime/modules/program_unit.hpp"
#include "runtime/slot.hpp"

namespace cuload::detail {

/// The units that are registered now, in the current context. `caller` is any address in the binary that asks.
Handle<Slot> program_slot(const void* caller);

/// A copy of those units, which needs no context.
std::vector<RegisteredUnit> registered_units();
/// The one that has a kernel with this stand-in, if any does.
std::optional<RegisteredUnit> unit_with_kernel(const void* host);

/// These units as one scope. None of them may be unloaded during this call.
Handle<Instance> whole_program(std::vector<RegisteredUnit> units, const Context& context, const void* caller);

}  // namespace cuload::detail
