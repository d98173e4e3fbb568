#pragma once

#include <cuload/plugin.hpp>

#include "runtime/code.hpp"

namespace cuload::detail {

/// Gives the new code's variables their values from the old code's, and lists what happened in `event`.
/// The old code is only read. The context must be current and idle; it is idle again on return.
void carry_state(const Code& from, const Code& to, const PluginOptions& options, ReloadEvent& event);

}  // namespace cuload::detail
