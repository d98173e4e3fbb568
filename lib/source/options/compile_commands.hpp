#pragma once

#include "jit/plan/task.hpp"
#include "source/options/build_flags.hpp"
#include "support/dependency.hpp"

namespace cuload::detail {

/// Adds to the task's options what `CompileOptions::compile_commands` has for this source. Refuses an entry with
/// an option that it does not know.
/// The options must be `normalised`, and stay so.
void apply_compile_commands(const std::string& source, Task& task, DependencyList* watched = nullptr);

/// One entry of a database. Its paths are absolute.
struct Command {
    std::string folder;
    std::string file;
    std::vector<std::string> words;
    /// Empty where it does not tell.
    std::string output;
    Language language = Language::other;
};

/// The commands of a database, or of the folder that has one, which compile C, C++ or CUDA files that exist.
std::vector<Command> commands_in(const std::string& database);

BuildFlags flags_of(const Command& command);

}  // namespace cuload::detail
