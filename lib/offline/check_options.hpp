#pragma once

#include <cuload/check.hpp>

#include "target/compatibility.hpp"

namespace cuload::detail {

/// The load's own options, with those that may also be given beside them.
LoadOptions load_options(const CheckOptions& options);

/// The GPU and the driver that are being asked about. What cannot be told of them becomes a warning in `report`.
Target target_for(const CheckOptions& options, Report& report);

/// Sets `complete` by the warnings.
void note_completeness(Report& report);

}  // namespace cuload::detail
