#pragma once

#include <cuload/jit_options.hpp>
#include <cuload/system.hpp>

#include "image/compatibility.hpp"

namespace cuload::detail {

Target target_of(const DeviceInfo& device);

/// The current context's device, or else device 0. Without one, the error says to name an architecture.
Target local_target();

/// Whether the compilers of this release build for the target's GPU, and the target's driver loads the result.
bool can_serve(Version toolkit, const Target& target) noexcept;

/// Refuses values that no compiler takes.
void validate(const JitOptions& options);

}  // namespace cuload::detail
