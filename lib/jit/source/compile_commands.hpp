#pragma once

#include "jit/plan/task.hpp"

namespace cuload::detail {

/// Adds to the task's options what `CompileOptions::compile_commands` has for this source, and returns the warnings.
/// The options must be `normalised`, and stay so.
std::vector<std::string> apply_compile_commands(const std::string& source, Task& task);

}  // namespace cuload::detail
