#pragma once

#include "source/compile.hpp"

namespace cuload::detail {

/// Reads the files, and compiles those that are source. Only the calls that take paths come here, so a static program
/// that loads images carries no code for compilers.
std::vector<Input> inputs_from(std::span<const Path> files, const Task& task, const Reloading& reloading = {});

}  // namespace cuload::detail
