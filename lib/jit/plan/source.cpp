#include <fmt/core.h>

#include "jit/plan/rules.hpp"
#include "support/error.hpp"
#include "target/abilities.hpp"
#include "target/releases.hpp"

namespace cuload::detail {
namespace {

using Action = Step::Action;

/// Source goes straight to a cubin, unless something is to be done to its PTX. Empty if nothing is.
std::string_view reason_for_ptx(Version release, bool alone, const Task& task) {
    const LoadOptions& options = task.options;
    const bool is_kept = task.goal == Goal::build || task.goal == Goal::compile;
    if (is_kept && task.wants_types) return "the types are stored in PTX";
    if (task.goal == Goal::compile) return {};
    if (task.target.driver && release.major > task.target.driver->major)
        return "the driver is older than its cubins need";
    if (takes_imports(task)) return "imports are bound in PTX";
    if (alone && (options.per_kernel || options.on_demand || !options.kernels.empty()))
        return "the PTX is to be cut up";
    if (options.jit.optimization) return "only the PTX compiler takes an optimisation level";
    return options.jit.backend == Backend::driver && task.goal != Goal::build ? "the driver is to finish it" : "";
}

/// Code that is loaded runs on this GPU alone, and so may use all that it has.
Arch arch_for(Version release, const InputFacts& source, const Task& task) {
    const Arch gpu = task.target.arch;
    const bool loads = task.goal == Goal::load || task.goal == Goal::check;
    const bool specific = loads && source.may_need_specific_target && gpu.sm() >= 90 && knows_gpu(release, gpu);
    return task.options.compile.arch.value_or(specific ? Arch{gpu.sm(), Arch::Variant::specific} : gpu);
}

bool wants_late_kernels(const InputFacts& source, const Task& task) {
    return task.options.on_demand_source && task.goal == Goal::load && !source.needs_link && !task.prefer_lto &&
           !task.types_only;
}

/// Empty if this compiler's LTO-IR can be optimised a kernel at a time.
std::string_view obstacle_to_late_kernels(Action action, Version release, const InputFacts& source, const Task& task,
                                          const Tools& tools) {
    if (task.options.jit.debug) return "it has debug information";
    if (action == Action::nvcc && !task.options.compile.instantiate.empty())
        return "nvcc names the instances of templates only in PTX";
    if (action == Action::nvcc && source.has_unseen_options)
        return "nvcc takes options from the environment or a file, which nvJitLink would not have";
    return tools.nvjitlink() >= release ? "" : "the toolkit has no nvJitLink as new as its compiler";
}

Step step_for(Action action, Version release, const InputFacts& source, const Task& task, const Tools& tools,
              std::string why) {
    const CompileOptions& options = task.options.compile;
    Arch arch = arch_for(release, source, task);
    Format output = task.prefer_lto ? Format::lto : options.output;
    const auto go_through_ptx = [&](std::string_view reason) {
        if (output != Format::cubin || reason.empty()) return;
        output = Format::ptx;
        why += fmt::format(", and {}", reason);
    };

    if (!knows_gpu(release, arch)) {
        const Arch older = newest_known(release, arch);
        const bool named = task.goal == Goal::build || (task.goal == Goal::compile && options.arch);
        if (!knows_gpu(release, older) || (named && output == Format::cubin) ||
            arch.variant() != Arch::Variant::plain) {
            fail(Cause::no_toolkit,
                 fmt::format("{}: the compiler of CUDA {} cannot build for {}", source.name, release.str(), arch.str()),
                 "point CULOAD_TOOLKIT at a toolkit that knows this GPU (CUDA 12 is the last for those before sm_75)");
        }
        go_through_ptx(fmt::format("it does not know {}", arch.str()));
        arch = older;
    }
    go_through_ptx(reason_for_ptx(release, !source.needs_link, task));
    // From nvcc cuload takes PTX, which tells the types, and finishes it as any other.
    if (action == Action::nvcc && output == Format::cubin) output = Format::ptx;
    const bool relocatable = options.relocatable || source.needs_link || takes_imports(task);
    if (!wants_late_kernels(source, task))
        return make_source_step(action, release, arch, output, relocatable, task, std::move(why));

    const std::string_view obstacle = obstacle_to_late_kernels(action, release, source, task, tools);
    Step step = make_source_step(action, release, arch, obstacle.empty() ? Format::lto : output, relocatable, task,
                                 std::move(why));
    if (!obstacle.empty()) {
        step.warnings.push_back(optimised_whole_warning(source.name, obstacle));
        return step;
    }
    // LTO-IR is always relocatable, but the source must mean what it means in a whole build.
    if (!relocatable) step.flags.emplace_back("-U__CUDACC_RDC__");
    step.then.push_back(make_optimiser_step(tools.nvjitlink().value(), arch, task));
    return step;
}

}  // namespace

std::string optimised_whole_warning(std::string_view name, std::string_view reason) {
    return fmt::format("{} is optimised whole, as with on_demand, since {}", name, reason);
}

Route plan_source(const InputFacts& source, const Task& task, const Tools& tools) {
    const CompileOptions& options = task.options.compile;
    if (options.output != Format::cubin && options.output != Format::ptx && options.output != Format::lto) {
        fail(Cause::invalid_argument, fmt::format("source cannot be compiled to a {}", to_string(options.output)),
             "set CompileOptions::output to cubin, ptx or lto");
    }
    const bool automatic = options.compiler == Compiler::automatic;
    const std::optional<Version> nvcc = options.compiler == Compiler::nvrtc ? std::nullopt : tools.nvcc();
    const bool skips_nvrtc = options.compiler == Compiler::nvcc;
    const std::optional<Version> nvrtc = skips_nvrtc ? std::nullopt : tools.nvrtc();

    Route route;
    const auto add = [&](Action action, Version release, std::string_view why) -> Step& {
        Step& step = route.steps.emplace_back(
            step_for(action, release, source, task, tools, std::string{automatic ? why : "it was asked for"}));
        step.excused = {Cause::compile_failed, Cause::no_toolkit};
        if (step.output == Format::cubin && tools.ptxas_is_installed && !task.options.jit.debug)
            step.then.push_back(make_step(Action::ptxas, release, step.arch, task, SIZE_MAX, {}));
        return step;
    };
    if (nvrtc && nvcc) add(Action::nvrtc, *nvrtc, "it is the quickest").wary = true;
    if (nvcc) add(Action::nvcc, *nvcc, "NVRTC cannot compile it, or may give it another meaning");
    if (nvrtc && nvcc && source.needs_nvcc) std::swap(route.steps[0], route.steps[1]);
    if (nvrtc) add(Action::nvrtc, *nvrtc, nvcc ? "nvcc cannot compile it" : "it is the quickest");
    if (route.steps.empty()) refuse_without(tools, skips_nvrtc ? "nvcc" : "NVRTC", "compiling " + source.name);
    return route;
}

}  // namespace cuload::detail
