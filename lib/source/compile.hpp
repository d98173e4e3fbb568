#pragma once

#include "jit/inputs.hpp"
#include "source/compilers/attempts.hpp"
#include "source/compilers/precompiled.hpp"
#include "support/dependency.hpp"

namespace cuload::detail {

/// Source as it was given, in any encoding.
struct SourceText {
    std::string name;
    std::string_view bytes;
    Origin origin;
    /// It is one of several inputs of a link.
    bool linked = false;
};

/// What the builds of a plugin or a live file add to a load.
struct Reloading {
    /// Is told of each of the user's files that the result depends on, or is null.
    DependencyList* dependencies = nullptr;
    PrecompiledHeaders* precompiled = nullptr;
};

/// Compiles as far as the task needs a compiler of source to go.
Input compile_source(const SourceText& text, Task task, const Reloading& reloading = {});

/// Reads the files, and compiles those that are source. Only the calls that take paths come here, so a static program
/// that loads images carries no code for compilers.
std::vector<Input> inputs_from(std::span<const Path> files, const Task& task, const Reloading& reloading = {});

/// The code of `Goal::compile` as the compiler left it, with a warning for each option that had no effect.
Image with_idle_options(const Input& compiled);

}  // namespace cuload::detail
