#pragma once

#include <cuload/image.hpp>

#include "jit/plan/task.hpp"

namespace cuload::detail {

class Optimiser;

struct CompiledSource {
    Image code;
    /// The task as the source's own options have changed it, which is how the code must be finished.
    Task task;
    /// Null unless the code has `late_kernels`.
    std::shared_ptr<const Optimiser> optimiser{};
};

/// Compiles a source that is to be loaded alone, or else linked with others, as far as `plan` has its compiler go.
CompiledSource compile_source(std::string_view raw, const std::string& name, Task task, bool alone);

/// The code of `Goal::compile`, with a warning for each option that had no effect.
Image with_idle_options(const CompiledSource& source);

}  // namespace cuload::detail
