#include <fmt/core.h>

#include <algorithm>

#include "jit/plan/rules.hpp"
#include "jit/source/option_reader.hpp"
#include "jit/source/options.hpp"
#include "support/text.hpp"
#include "target/abilities.hpp"

// Options become flags here and nowhere else.

namespace cuload::detail {
namespace {

using Action = Step::Action;

/// Debug information includes line information, and is made only at level 0.
DriverFlags reconciled(const JitOptions& options) {
    return {.optimization = options.debug ? 0 : options.optimization,
            .max_registers = options.max_registers,
            .line_info = options.line_info && !options.debug,
            .debug = options.debug};
}

/// A cubin notes this flag, so one that is kept asks for every core by 0, and is the same on every machine.
void split_assembly(Step& step, std::string_view prefix, const Task& task) {
    const bool is_kept = task.goal == Goal::build || task.goal == Goal::compile;
    const unsigned threads = is_kept && task.has_every_core ? 0 : task.threads;
    if (threads != 1 && abilities_of(step.release).split_compile)
        step.threads_flag = fmt::format("{}--split-compile={}", prefix, threads);
}

/// What ptxas and nvJitLink spell alike, but for the prefix of what nvJitLink hands on.
void add_toolkit_flags(Step& step, std::string_view prefix, const Task& task, unsigned threads) {
    const DriverFlags& wanted = step.driver_flags;
    step.flags = {"-arch=" + step.arch.str(), fmt::format("{}-v", prefix)};
    // Like the driver, ptxas stops at level 3.
    if (wanted.optimization && !wanted.debug)
        step.flags.push_back(fmt::format("{}-O{}", prefix, std::min(*wanted.optimization, 3)));
    if (wanted.max_registers) step.flags.push_back(fmt::format("-maxrregcount={}", *wanted.max_registers));
    if (wanted.debug) step.flags.emplace_back("-g");
    if (wanted.line_info) step.flags.emplace_back("-lineinfo");
    for (const std::string& flag : task.ptxas_flags) step.flags.push_back(fmt::format("{}{}", prefix, flag));
    if (threads != 0) split_assembly(step, prefix, task);
}

/// What nvcc does unasked, or does not need.
bool is_only_for_nvrtc(std::string_view option) {
    return starts_with_any(option_name(option), {"device-int128", "device-float128", "builtin-", "minimal", "no-cache",
                                                 "no-source-include", "default-device", "device-as-default"});
}

/// What only lets nvcc accept more, or only defines macros of the host's. A source that needs it goes to nvcc anyway.
bool is_only_for_nvcc(std::string_view option) {
    return starts_with_any(option_name(option),
                           {"expt-relaxed-constexpr", "expt-extended-lambda", "extended-lambda"}) ||
           (option.starts_with("-Xcompiler=") && only_defines_macros(after(option, "=")));
}

/// What NVRTC hands on to the assembler in it, or keeps in LTO-IR.
void add_assembly_flags(std::vector<std::string>& flags, const DriverFlags& wanted, const Task& task) {
    if (wanted.max_registers) flags.push_back(fmt::format("--maxrregcount={}", *wanted.max_registers));
    if (wanted.optimization && !wanted.debug)
        flags.push_back(fmt::format("-Xptxas=-O{}", std::min(*wanted.optimization, 3)));
    for (const std::string& flag : task.ptxas_flags) {
        if (flag != no_fusing) flags.push_back("-Xptxas=" + flag);
    }
}

}  // namespace

Step make_step(Action action, Version release, Arch arch, const Task& task, std::size_t bytes, std::string why) {
    Step step{.action = action,
              .release = release,
              .arch = arch,
              .driver_flags = reconciled(task.options.jit),
              .why = std::move(why)};
    const unsigned threads = bytes < worth_splitting ? 0 : task.threads;
    if (action == Action::ptxas || action == Action::ptxas_per_kernel) {
        add_toolkit_flags(step, "", task, threads);
        const bool for_linker = task.goal == Goal::compile && task.options.compile.relocatable;
        if (action == Action::ptxas_per_kernel || for_linker) step.flags.emplace_back("-c");
    } else if (action == Action::nvjitlink) {
        add_toolkit_flags(step, "-Xptxas=", task, threads);
        if (abilities_of(release).linker_has_cache) step.flags.emplace_back("-no-cache");  // a hit would lose the log
        step.flags.insert(step.flags.end(), task.lto_flags.begin(), task.lto_flags.end());
        step.flags.insert(step.flags.end(), task.link_flags.begin(), task.link_flags.end());
    } else {
        if (abilities_of(release).driver_split_compile) step.driver_flags.threads = threads;
        if (!task.ptxas_flags.empty()) {
            step.warnings.push_back(
                fmt::format("{} has no effect on the driver's compiler; it takes the toolkit's ptxas",
                            join(task.ptxas_flags, " ")));
        }
    }
    return step;
}

Step make_optimiser_step(Version release, Arch arch, const Task& task) {
    Step step{.action = Action::nvjitlink,
              .release = release,
              .arch = arch,
              .output = Format::ptx,
              .flags = {"-arch=" + arch.str(), "-lto", "-ptx"},
              .why = "each kernel is optimised when it is first looked up"};
    if (task.options.jit.line_info) step.flags.emplace_back("-lineinfo");
    if (abilities_of(release).linker_has_cache) step.flags.emplace_back("-no-cache");
    step.flags.insert(step.flags.end(), task.lto_flags.begin(), task.lto_flags.end());
    return step;
}

Step make_source_step(Action action, Version release, Arch arch, Format output, bool relocatable, const Task& task,
                      std::string why) {
    const CompileOptions& options = task.options.compile;
    const DriverFlags wanted = reconciled(task.options.jit);
    Step step{.action = action, .release = release, .arch = arch, .output = output, .why = std::move(why)};
    std::vector<std::string>& flags = step.flags;

    const bool lto_by_nvcc = action == Action::nvcc && output == Format::lto;
    const bool in_fatbin = lto_by_nvcc && !abilities_of(release).nvcc_writes_lto;
    const std::string_view kind = output == Format::cubin || lto_by_nvcc ? "sm" : "compute";
    flags.push_back(fmt::format("-arch={}_{}", in_fatbin ? "lto" : kind, arch.str().substr(3)));
    if (std::ranges::none_of(options.options,
                             [](const std::string& flag) { return starts_with_any(flag, {"-std", "--std"}); }))
        flags.push_back(fmt::format("-std=c++{:02}", options.standard));
    if (output == Format::lto && !in_fatbin) flags.emplace_back("-dlto");
    if (output == Format::lto || relocatable) flags.emplace_back("-rdc=true");
    if (wanted.debug) flags.emplace_back("-G");
    if (wanted.line_info) flags.emplace_back("-lineinfo");
    if (output == Format::cubin || (output == Format::lto && task.goal == Goal::compile))
        add_assembly_flags(flags, wanted, task);
    if (output == Format::cubin) split_assembly(step, "-Xptxas=", task);
    if (lto_by_nvcc) flags.emplace_back(in_fatbin ? "-fatbin" : "-ltoir");
    if (action == Action::nvcc && !lto_by_nvcc) flags.emplace_back("-ptx");
    if (action == Action::nvcc) flags.emplace_back("-Wno-deprecated-gpu-targets");
    if (action == Action::nvrtc && abilities_of(release).nvrtc_has_cache) flags.emplace_back("--no-cache");

    for (const std::string& define : options.defines) flags.push_back("-D" + define);
    for (const Path& folder : options.include_paths) flags.push_back("-I" + folder.str());
    for (const std::string& option : options.options) {
        const bool foreign = action == Action::nvcc ? is_only_for_nvrtc(option) : is_only_for_nvcc(option);
        if (!foreign && !is_about_precompiling(option)) flags.push_back(option);
    }
    if (std::ranges::any_of(options.options, is_about_precompiling)) {
        step.warnings.emplace_back(
            "NVRTC's options for precompiled headers are left out, since it would not notice an "
            "edited header; a Plugin precompiles safely by itself");
    }
    return step;
}

}  // namespace cuload::detail
