#pragma once

#include <functional>

#include "jit/inputs.hpp"
#include "runtime/slot.hpp"

namespace cuload::detail {

using ReadInputs = std::function<std::vector<Input>(const Task& task)>;

/// What `Module::load` does, for inputs from anywhere.
Handle<Slot> load_module(const ReadInputs& read, const LoadOptions& options);

}  // namespace cuload::detail
