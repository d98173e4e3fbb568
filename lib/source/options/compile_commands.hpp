#pragma once

#include <map>

#include "jit/plan/task.hpp"
#include "support/dependency.hpp"

namespace cuload::detail {

/// Adds to the task's options what `CompileOptions::compile_commands` has for this source. Refuses an entry with
/// an option that it does not know.
/// The options must be `normalised`, and stay so.
void apply_compile_commands(const std::string& source, Task& task, DependencyList* watched = nullptr);

/// The .cu files of a database, or of the folder that has one, each with the files that its commands write.
std::map<std::string, std::vector<std::string>> cuda_files_in(const std::string& database);

}  // namespace cuload::detail
