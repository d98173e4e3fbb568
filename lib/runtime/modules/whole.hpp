#pragma once

#include "jit/prepare.hpp"
#include "runtime/instance.hpp"

namespace cuload::detail {

/// The task of a load into this context.
Task load_task(const Context& context, const LoadOptions& options);

/// All of a load but `Instance::load`: the slow part, which stalls nobody. The context must be current.
Handle<Instance> compile_instance(std::vector<Input> inputs, const Task& task, const Context& context);

}  // namespace cuload::detail
