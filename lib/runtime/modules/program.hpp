#pragma once

#include "runtime/modules/program_unit.hpp"
#include "runtime/slot.hpp"

namespace cuload::detail {

/// Who looks a name up in the running program.
struct Asker {
    /// Any address in its executable or library.
    const void* caller;
    /// It has no `warnings()` to read, so what would be a warning is a refusal.
    bool strict = false;

    friend auto operator<=>(const Asker&, const Asker&) = default;
};

/// The units that are registered now, in the current context.
Handle<Slot> program_slot(const Asker& asker);

/// A copy of those units, which needs no context.
std::vector<RegisteredUnit> registered_units();
/// The one that has a kernel with this stand-in, if any does.
std::optional<RegisteredUnit> unit_with_kernel(const void* host);

/// These units as one scope. None of them may be unloaded during this call.
Handle<Instance> whole_program(std::vector<RegisteredUnit> units, const Context& context, const Asker& asker);

}  // namespace cuload::detail
