#include <fmt/core.h>

#include <algorithm>
#include <cuload/error.hpp>

#include "jit/plan/rules.hpp"
#include "support/text.hpp"
#include "target/abilities.hpp"

// Options become the flags of an assembler or a linker here and nowhere else.

namespace cuload::detail {
namespace {

using Action = Step::Action;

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
    if (threads != 0) step.threads_flag = split_compile_flag(step.release, prefix, task);
}

/// "fmad" of "--fmad=false", and "O" of both spellings of the level.
std::string_view name_of(std::string_view flag) {
    if (flag.starts_with("-Xptxas=")) flag = after(flag, "=");
    flag.remove_prefix(std::min(flag.find_first_not_of('-'), flag.size()));
    return starts_with_any(flag, {"O", "opt-level"}) ? "O" : flag.substr(0, flag.find('='));
}

}  // namespace

std::vector<std::string> changing_results(std::vector<std::string> ptxas_flags) {
    // Fusing rounds otherwise, and the caches decide when one block sees another's writes.
    std::erase_if(ptxas_flags, [](std::string_view flag) {
        return !starts_with_any(flag.substr(std::min(flag.find_first_not_of('-'), flag.size())),
                                {"fmad", "dlcm", "dscm", "flcm", "fscm", "def-load-cache", "def-store-cache",
                                 "force-load-cache", "force-store-cache", "legacy-bar-warp-wide-behavior"}) ||
               flag.ends_with("fmad=true");
    });
    return ptxas_flags;
}

DriverFlags reconciled(const JitOptions& options) {
    return {.optimization = options.debug ? 0 : options.optimization,
            .max_registers = options.max_registers,
            .line_info = options.line_info && !options.debug,
            .debug = options.debug};
}

std::string split_compile_flag(Version release, std::string_view prefix, const Task& task) {
    // A cubin notes this flag, so one that is kept asks for every core by 0, and is the same on every machine.
    const unsigned threads = task.is_kept() && task.has_every_core ? 0 : task.threads;
    if (threads == 1 || !abilities_of(release).split_compile) return {};
    return fmt::format("{}--split-compile={}", prefix, threads);
}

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
        if (const std::vector<std::string> lost = changing_results(task.ptxas_flags); !lost.empty()) {
            step.refusal = Error{Cause::no_toolkit,
                                 fmt::format("{} changes what the code computes, and only the driver is left to "
                                             "compile it, which has no such option",
                                             join(lost, " ")),
                                 {.hint = "use a toolkit that has ptxas and nvJitLink, with the backend automatic; or "
                                          "leave the option out"}};
        } else if (!task.ptxas_flags.empty()) {
            step.warnings.push_back(
                fmt::format("{} has no effect on the driver's compiler; it takes the toolkit's ptxas",
                            join(task.ptxas_flags, " ")));
        }
    }
    return step;
}

std::vector<std::string> own_flags(const InputFacts& ptx) {
    std::vector<std::string> flags;
    for (const std::string_view word : split(ptx.ptxas_options, ' ')) {
        if (word.starts_with('-')) flags.emplace_back(word);
        if (!word.starts_with('-') && !word.empty() && !flags.empty()) flags.back() += fmt::format("={}", word);
    }
    // The words come from a file, and others could name files to read or to write.
    std::erase_if(flags, [](const std::string& flag) {
        return name_of(flag) != "maxrregcount" && name_of(flag) != "O" && changing_results({flag}).empty();
    });
    return flags;
}

void add_unless_set(Step& step, const std::vector<std::string>& ptxas_flags) {
    for (const std::string& flag : ptxas_flags) {
        if (std::ranges::count(step.flags, name_of(flag), name_of) == 0)
            step.flags.push_back(step.action == Action::nvjitlink ? "-Xptxas=" + flag : flag);
    }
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

}  // namespace cuload::detail
