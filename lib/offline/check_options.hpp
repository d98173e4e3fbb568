#pragma once

#include <cuload/check.hpp>

#include "target/compatibility.hpp"

namespace cuload::detail {

/// The load's own options, with those that may also be given beside them.
LoadOptions load_options(const CheckOptions& options);

/// The GPU and the driver that are being asked about. What cannot be told of them becomes a warning in `report`.
Target target_for(const CheckOptions& options, Report& report);

/// Adds a warning, and makes the report incomplete.
void note_unverified(Report& report, std::string_view what);

}  // namespace cuload::detail
