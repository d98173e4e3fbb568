#pragma once

#include "runtime/instance.hpp"

namespace cuload::detail {

/// Runs the constructors of globals that LLVM's code has, if any, and waits for them. The instance must be loaded.
void run_constructors(Instance& instance);

}  // namespace cuload::detail
