#pragma once

#include <cuload/image.hpp>

#include "jit/plan/task.hpp"

namespace cuload::detail {

/// Compiles a source that is to be loaded alone, or else linked with others, as far as `plan` has its compiler go.
Image compile_source(std::string_view raw, const std::string& name, Task task, bool alone);

}  // namespace cuload::detail
