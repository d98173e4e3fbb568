#pragma once

#include "cuda/toolkit.hpp"
#include "jit/plan/plan.hpp"
#include "target/abilities.hpp"

// The parts of `plan`, some of which the plan for a source uses too.

namespace cuload::detail {

Route plan_ptx(const InputFacts& ptx, const Task& task, const Tools& tools);
Route plan_link(std::span<const InputFacts> inputs, const Task& task, const Tools& tools);

/// A step with the flags that the task's options become for its tool. `bytes` of input decide whether threads pay.
Step make_step(Step::Action action, Version release, Arch arch, const Task& task, std::size_t bytes, std::string why);
/// Those of the options in its fatbin that shape the code.
std::vector<std::string> own_flags(const InputFacts& ptx);
/// For a step of ptxas or nvJitLink. What the task has set already stays.
void add_unless_set(Step& step, const std::vector<std::string>& ptxas_flags);
/// nvJitLink, from LTO-IR to PTX.
Step make_optimiser_step(Version release, Arch arch, const Task& task);

/// Debug information includes line information, and is made only at level 0.
DriverFlags reconciled(const JitOptions& options);
/// The flag by which that release's ptxas takes the task's threads, after `prefix`. Empty for one thread.
std::string split_compile_flag(Version release, std::string_view prefix, const Task& task);
/// Throws for a number that is out of range.
void validate(const JitOptions& options);

/// Whether the compilers of this release build for the target's GPU, and the target's driver loads the result.
bool can_serve(std::optional<Version> toolkit, const Target& target) noexcept;
/// A release that is not known reads anything.
bool reads(std::optional<Version> release, const InputFacts& input) noexcept;

/// Has PTX relabelled where it is too new for the target's driver or for the step's tool. Warns of that, or refuses
/// it under `strict`. A toolkit that reads the PTX as it is stands in for the driver.
void fit_ptx(Step& step, std::span<const InputFacts> inputs, const Task& task);

/// The last resort of a check.
Step unverified_step(std::string_view what);

}  // namespace cuload::detail
