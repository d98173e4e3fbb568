#include <fmt/core.h>

#include <algorithm>

#include "image/select.hpp"
#include "jit/plan/rules.hpp"
#include "jit/plan/strict.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "target/abilities.hpp"
#include "target/releases.hpp"

namespace cuload::detail {
namespace {

using Kind = InputFacts::Kind;
using Action = Step::Action;

bool runs_tool(const Step& step) { return step.action != Action::use_as_is && step.action != Action::take_ptx; }

std::string tool_of(const Step& step, std::string_view before_release) {
    constexpr std::string_view tools[] = {
        "no compiler",         "ptxas",     "ptxas, a kernel at a time,", "the driver's compiler",
        "the driver's linker", "nvJitLink", "the PTX beside the cubins"};
    if (step.stands_in && !runs_tool(step)) return "the driver";
    std::string text{step.stands_in ? "the driver, checked with " : ""};
    text += tools[static_cast<std::size_t>(step.action)];
    if (runs_tool(step) && step.release != Version{}) text += fmt::format("{}{}", before_release, step.release.str());
    return text;
}

Route plan_finished(const InputFacts& code, const Task& task) {
    Step step{.arch = code.arch, .why = "it has machine code for " + code.arch.str()};
    if (code.kind == Kind::unknown || code.arch.sm() == 0) {
        step.why = "only the driver knows its format";
        if (task.goal != Goal::load)
            step.leave_unverified(fmt::format(
                "{} is Tile IR or in a format newer than cuload, which only the driver can judge", code.name));
    }
    return {{step}};
}

bool is_for_source(const CompileOptions& compile) {
    return !compile.include_paths.empty() || !compile.headers.empty() || !compile.defines.empty() ||
           !compile.instantiate.empty() || !compile.options.empty() || compile.compiler == Compiler::nvrtc ||
           compile.compiler == Compiler::nvcc || !compile.compile_commands.str().empty();
}

}  // namespace

void validate(const JitOptions& options) {
    if (options.optimization && (*options.optimization < 0 || *options.optimization > 4)) {
        fail(Cause::invalid_argument, fmt::format("there is no optimisation level {}", *options.optimization),
             "use 0 to 4");
    }
    if (options.max_registers && (*options.max_registers < 1 || *options.max_registers > 255)) {
        fail(Cause::invalid_argument, fmt::format("a thread cannot be limited to {} registers", *options.max_registers),
             "use 1 to 255");
    }
}

Route plan(std::span<const InputFacts> inputs, const Task& task, const Tools& tools) {
    validate(task.options.jit);
    const InputFacts& first = inputs.front();
    for (const InputFacts& input : inputs) {
        if (task.driver_only && input.kind == Kind::lto)
            refuse_for_driver_only(input.name, "has only LTO-IR for this GPU");
    }
    if (inputs.size() > 1 || task.always_link || task.prefer_lto || first.needs_link || first.kind == Kind::lto)
        return plan_link(inputs, task, tools);
    return first.kind == Kind::ptx ? plan_ptx(first, task, tools) : plan_finished(first, task);
}

std::optional<Step> plan_on_demand(const InputFacts& input, const Task& task) {
    validate(task.options.jit);
    if (!task.is_on_demand() || task.is_kept() || input.kind != Kind::ptx || task.prefer_lto) return std::nullopt;
    return Step{.why = "each kernel is compiled when it is first looked up"};
}

bool takes_imports(const Task& task) noexcept { return !task.options.imports.empty() && !task.is_kept(); }

std::set<std::string> macros_and_instances(const CompileOptions& options) {
    std::set<std::string> all;
    for (const std::string& define : options.defines) all.insert("-D" + define);
    for (const std::string& option : options.options) {
        if (starts_with_any(option, {"-D", "--define-macro"})) all.insert(option);
    }
    for (const std::string& expression : options.instantiate) all.insert("--instantiate " + expression);
    return all;
}

std::vector<std::string> idle_options(std::span<const InputFacts> inputs, const Task& task) {
    const LoadOptions& options = task.options;
    const JitOptions& jit = options.jit;
    const CompileOptions& compile = options.compile;
    const auto any = [&](Kind kind) { return std::ranges::count(inputs, kind, &InputFacts::kind) != 0; };
    const bool linked = inputs.size() > 1 || task.always_link || task.prefer_lto;
    const bool stops_early = task.goal == Goal::compile;
    const bool assembled = !stops_early && (any(Kind::source) || any(Kind::ptx) || any(Kind::lto));
    const bool cut_up = assembled && !linked && !any(Kind::lto);

    std::vector<std::string> warnings;
    const auto idle = [&](bool given, std::string_view option, std::string_view why) {
        if (given) warnings.push_back(fmt::format("{} has no effect on {}: {}", option, inputs.front().name, why));
    };
    const std::string_view no_assembly =
        stops_early ? "the output is not machine code yet" : "it is machine code already";
    const std::string_view no_cut = assembled ? "it is linked whole" : no_assembly;
    // LTO-IR keeps what the assembler is to be told.
    const bool tuned = assembled || (stops_early && compile.output != Format::ptx);
    for (const std::string& flag : task.ptxas_flags) idle(!tuned && flag != no_fusing, "-Xptxas " + flag, no_assembly);
    idle(jit.optimization && !tuned, "optimization (-O)", no_assembly);
    idle(jit.optimization > 0 && jit.debug && assembled, "optimization (-O)", "debug information needs level 0");
    idle(jit.max_registers && !tuned, "max_registers (--max-registers, --maxrregcount)", no_assembly);
    idle(jit.debug && !assembled && !stops_early, "debug (-G)", no_assembly);
    idle(jit.line_info && !assembled && !stops_early, "line_info (--line-info)", no_assembly);
    idle(!options.kernels.empty() && !cut_up && !inputs.front().chosen_by_name, "kernels (--kernel)", no_cut);
    idle(options.per_kernel && !cut_up, "per_kernel (--per-kernel)", no_cut);
    const bool loads = !task.is_kept();
    // Where a fatbin's cubin suits this GPU, the option is there for the others.
    idle(task.is_on_demand() && loads && !cut_up && (linked || !inputs.front().has_ptx_beside), "on_demand", no_cut);
    idle(task.is_on_demand() && options.per_kernel && loads && cut_up, "per_kernel", "on_demand takes its place");
    idle(task.is_on_demand() && !loads, "on_demand", "only a load can put compiling off");
    idle(!options.imports.empty() && !loads, "imports", "only a load can bind them");
    idle(task.goal == Goal::build && jit.backend == Backend::driver && cut_up, "the driver as backend",
         "its compiler does not give its cubin out");
    idle(task.prefer_lto && !any(Kind::source) && !any(Kind::lto), "link-time optimisation (--lto)",
         "no input has LTO-IR");
    idle(options.image && (inputs.size() > 1 || any(Kind::source)), "image (--image)",
         "it chooses within one compiled file");
    idle(is_for_source(compile) && !any(Kind::source), "compile (-I, -D and the like)", "it is not source");
    idle(compile.types == true && !any(Kind::source), "types (--types)", "it is not source");
    return warnings;
}

std::string Step::describe() const {
    std::string text = tool_of(*this, " of CUDA ");
    if (stands_in && action == Action::use_as_is) return fmt::format("{}, as {}", text, why);
    if (arch.sm() != 0 && action != Action::use_as_is) text += " for " + arch.str();
    if (output != Format::cubin) text += ", to PTX";
    return fmt::format("{}, as {}", text, why);
}

StepTaken Step::taken() const {
    return {.description = describe(),
            .tool = runs_tool(*this) || stands_in ? tool_of(*this, " ") : "",
            .by_driver = stands_in || action == Action::driver_jit || action == Action::driver_link};
}

bool can_serve(std::optional<Version> toolkit, const Target& target) noexcept {
    return toolkit && knows_gpu(*toolkit, target.arch) && (!target.driver || toolkit->major <= target.driver->major);
}

bool reads(std::optional<Version> release, const InputFacts& input) noexcept {
    const std::optional<Version> newest = release ? newest_ptx(*release) : std::nullopt;
    return input.kind != Kind::ptx || !newest || input.ptx_version <= *newest;
}

void fit_ptx(Step& step, std::span<const InputFacts> inputs, const Task& task) {
    const bool by_driver = step.action == Action::driver_jit || step.action == Action::driver_link;
    const std::optional<Version> driver = by_driver && step.release != Version{} ? step.release : task.target.driver;
    const bool stands_in = !by_driver && step.action != Action::use_as_is &&
                           task.options.jit.backend != Backend::driver && can_serve(step.release, task.target);
    for (InputFacts input : inputs) {
        const auto too_new = [&](Version release, const std::string& reader, const std::string& remedy) {
            const Version readable = newest_ptx(release).value();
            return std::pair{fmt::format("{} is PTX {}, newer than the {} that {} reads, so {}", input.name,
                                         input.ptx_version.str(), readable.str(), reader, remedy),
                             ptx_too_new(input.name, input.ptx_version, reader, readable,
                                         "strict mode makes no repairs", {}, task.target.arch, input.compiler)};
        };
        const auto relabel = [&](Version release, const std::string& reader) {
            const Version readable = newest_ptx(release).value();
            auto repair = too_new(release, reader, "it is compiled as .version " + readable.str());
            step.reads_ptx = std::min(step.reads_ptx.value_or(readable), readable);
            input.ptx_version = readable;
            return repair;
        };
        const bool takes_toolkit = stands_in && reads(step.release, input);
        // Source takes the toolkit in any case.
        if (!reads(driver, input) && (!takes_toolkit || !input.from_source || task.goal != Goal::load)) {
            const std::string reader = describe_driver(*driver);
            const auto [warning, refusal] =
                takes_toolkit ? too_new(*driver, reader,
                                        fmt::format("it takes the CUDA {} toolkit to compile it", step.release.str()))
                              : relabel(*driver, reader);
            warn_or_refuse(step.warnings, warning, refusal, task.options);
        }
        if (by_driver || step.action == Action::use_as_is || reads(step.release, input)) continue;
        const auto [warning, refusal] =
            relabel(step.release, fmt::format("the CUDA {} toolkit here", step.release.str()));
        // In a check, the toolkit here only stands in for the driver, which needs no repair.
        warn_or_refuse(step.warnings, warning, refusal, task.goal == Goal::check ? LoadOptions{} : task.options);
        // If it then fails, it is the toolkit here that is too old, and not the driver that is being asked about.
        if (task.goal != Goal::build) step.excused.push_back(Cause::driver_too_old);
    }
}

void refuse_for_driver_only(std::string_view name, std::string_view why) {
    fail(Cause::no_toolkit,
         fmt::format("{} {}, so it takes a toolkit, which a machine with only the driver lacks", name, why),
         "ship what cuload build makes of it, or ship NVIDIA's compiler libraries beside it");
}

std::string unverified_warning(std::string_view what) { return fmt::format("not verified: {}", what); }

void Step::leave_unverified(std::string_view what) {
    warnings.push_back(unverified_warning(what));
    unverified = true;
}

Step unverified_step(std::string_view what) {
    Step step{.why = "this machine cannot verify it"};
    step.leave_unverified(what);
    return step;
}

}  // namespace cuload::detail
