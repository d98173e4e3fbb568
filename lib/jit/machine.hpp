#pragma once

#include <cuload/system.hpp>

#include "image/image_data.hpp"
#include "jit/plan/plan.hpp"

// The facts that `plan` goes by, as they are on this machine.

namespace cuload::detail {

Target target_of(const DeviceInfo& device);

/// The current context's device, or else device 0. Without one, the error says to name an architecture.
Target local_target();

Tools local_tools();

/// Of one entry. Whether PTX needs a link takes reading it, and is left to the caller.
InputFacts facts_of(const Image& code);

}  // namespace cuload::detail
